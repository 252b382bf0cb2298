package console_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/statekeep/statekeep/internal/client"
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

// A form is one that a page has shown, with the values that it would send.
type form struct {
	browser servertest.Client
	action  string
	fields  []string
}

// open returns the last form that a page would post.
func open(browser servertest.Client, link string) form {
	return formIn(browser, browser.Get(link).Is(http.StatusOK))
}

func formIn(browser servertest.Client, page servertest.Response) form {
	page.Body = page.Body[strings.LastIndex(page.Body, `<form method="post"`):]
	f := form{browser: browser, action: "/" + captures(page, `action="([^"]*)"`)[0]}
	for _, name := range captures(page, `type="hidden" name="(\w+)"`) {
		f.fields = append(f.fields, name, hidden(page, name))
	}
	return f
}

func (f form) send(fields ...string) servertest.Response {
	return f.browser.Submit(f.action, slices.Concat(f.fields, fields)...)
}

// confirm sends the form with a reason, and returns the page that follows.
func (f form) confirm(fields ...string) servertest.Response {
	return f.browser.Follow(f.send(slices.Concat([]string{"reason", "a"}, fields)...))
}

// notices returns the tone of each notice that a page has about a form.
func notices(page servertest.Response) []string {
	return captures(page, `class="notice (\w+)" role="status"`)
}

func offersForm(page servertest.Response) bool {
	return len(captures(page.Is(http.StatusOK), `<main(?s:.*)(method="post")`)) > 0
}

func freeze(s *servertest.Server, stack, reason string) {
	s.Do(http.MethodPut, client.Root+"/stacks/"+stack+"/freeze", `{"reason":`+quoted(reason)+`}`).Is(http.StatusOK)
}

func unfreeze(s *servertest.Server, stack string) {
	s.Do(http.MethodDelete, client.Root+"/stacks/"+stack+"/freeze", "").Is(http.StatusOK)
}
