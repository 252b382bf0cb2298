package console_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	dev, net         = "acme/shop/dev", "acme/net/prod"
	devPage, netPage = "/stacks/" + dev, "/stacks/" + net
	urn              = "urn:pulumi:dev::shop::t::"
)

func newServer(t *testing.T, options ...func(*servertest.Server)) *servertest.Server {
	t.Helper()
	t.Parallel()
	return servertest.New(t, storetest.SQLite(t), options...)
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func create(s *servertest.Server, name string) {
	at := strings.LastIndex(name, "/")
	s.Post("/api/stacks/"+name[:at], `{"stackName":"`+name[at+1:]+`"}`).Is(http.StatusOK)
}

// thing is a Pulumi resource. Each of more is one more member.
func thing(name string, more ...string) string {
	return "{" + strings.Join(append(more, fmt.Sprintf(`"urn":%s,"type":"t","custom":true,"id":%s`,
		quoted(urn+name), quoted("id-"+name))), ",") + "}"
}

func each(count int, item func(i int) string) []string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func things(count int) []string {
	return each(count, func(i int) string { return thing(fmt.Sprint("r", i)) })
}

func state(resources ...string) string {
	return `{"version":3,"deployment":{"resources":[` + strings.Join(resources, ",") + `]}}`
}

// An update is one that the Pulumi CLI has begun.
type update struct {
	UpdateID, Token string
	lease           servertest.Client
	path            string
}

// begin takes the members of the request's program.
func begin(s *servertest.Server, stack, kind string, program ...string) update {
	u := servertest.Decode[update](s.Post("/api/stacks/"+stack+"/begin-update",
		`{"updateKind":"`+kind+`","program":{`+strings.Join(program, ",")+`}}`))
	u.lease, u.path = s.With("Authorization", "update-token "+u.Token), "/api/stacks/"+stack+"/update/"+u.UpdateID
	return u
}

func (u update) save(state string) update {
	u.lease.Do(http.MethodPatch, u.path+"/checkpoint", state).Is(http.StatusNoContent)
	return u
}

// log takes the last member of each event.
func (u update) log(events ...string) update {
	numbered := each(len(events), func(i int) string { return fmt.Sprintf(`{"sequence":%d,%s}`, i, events[i]) })
	u.lease.Post(u.path+"/events/batch", `{"events":[`+strings.Join(numbered, ",")+`]}`).Is(http.StatusNoContent)
	return u
}

func (u update) end(status string) {
	u.lease.Post(u.path+"/complete", `{"status":"`+status+`"}`).Is(http.StatusNoContent)
}

// hold gives a new stack 20 resources in version 1, and a refresh that drops them in version 2.
func hold(s *servertest.Server, stack string) {
	create(s, stack)
	begin(s, stack, "update").save(state(things(20)...)).end("succeeded")
	begin(s, stack, "refresh").save(state()).end("succeeded")
}

func terraform(s *servertest.Server) servertest.Client { return s.WithPassword(servertest.Token) }

func terraformState(serial int, members string) string {
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l",%s}`, serial, members)
}

var tags = regexp.MustCompile(`<[^>]*>`)

// words returns the text of a page that is there, on one line.
func words(r servertest.Response) string {
	body := strings.ReplaceAll(r.Is(http.StatusOK).Body, "/</span><wbr>", "/")
	body = strings.ReplaceAll(body, "<wbr><b>", "")
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(body, " "))), " ")
}

// captures returns the first group of each match in a page.
func captures(r servertest.Response, pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.Body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func hidden(r servertest.Response, name string) string {
	return captures(r, `name="`+name+`" value="([^"]*)"`)[0]
}
