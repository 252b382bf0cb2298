package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

var (
	pageNumbers = regexp.MustCompile(`(page|log|config|unmanaged|warnings|pending|tags)=\d+`)
	particulars = regexp.MustCompile(`(address|q|after)=[^&]*|[0-9a-f-]{36}`)
)

// crawl follows the links from each start, and passes over those that differ from an earlier one only in a particular.
func crawl(
	t *testing.T, browser servertest.Client, look func(link string, page servertest.Response), starts ...string,
) {
	t.Helper()
	seen := map[string]bool{}
	for queue := starts; len(queue) > 0; queue = queue[1:] {
		link, _, _ := strings.Cut(strings.TrimPrefix(queue[0], "."), "#")
		kind := particulars.ReplaceAllString(pageNumbers.ReplaceAllString(link, "$1"), "$1")
		if seen[kind] || len(pageNumbers.FindAllString(link, 2)) > 1 || strings.Contains(link, "/download") ||
			link == "/" {
			continue
		}
		seen[kind] = true
		page := browser.Get("/" + link)
		if strings.Contains(link, "only=missing") && page.Status != http.StatusOK {
			page.Is(http.StatusConflict, "The whole state") // the parts of an unsound state cannot be put back
		} else {
			page.Is(http.StatusOK)
		}
		require.Less(t, len(page.Body), 1_000_000, link)
		require.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
		look(link, page)
		queue = append(queue, captures(page, `(?:href|src)="([^"]*)"`)...)
	}
	require.Greater(t, len(seen), 20)
}

// fill puts text into every place of two stacks that a client chooses, count times over.
func fill(s *servertest.Server, text string, count int) {
	q := quoted(text)
	members := func(value string) string {
		return "{" + strings.Join(each(count, func(i int) string {
			return quoted(fmt.Sprint("k:", i, text)) + ":" + value
		}), ",") + "}"
	}
	create(s, dev)
	for _, value := range []string{quoted("a" + text), quoted("b" + text)} {
		resources := each(count, func(i int) string { return thing(fmt.Sprint(i, text, value[1:2])) })
		resources = append(resources, thing("many", `"inputs":`+members(value)),
			`{"urn":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev","type":"pulumi:pulumi:Stack","outputs":`+
				members(value)+`}`,
			`{"urn":`+q+`,"type":`+q+`,"parent":`+value+`}`)
		environment := each(7, func(i int) string {
			return quoted([]string{"git.head", "git.headName", "git.author", "vcs.repo", "ci.system", "ci.build.url",
				"pulumi.version"}[i]) + ":" + q
		})
		begin(s, dev, "update", `"config":`+strings.ReplaceAll(members(`{"string":`+q+`}`), "javascript:", ""),
			`"metadata":{"message":`+q+`,"environment":{`+strings.Join(environment, ",")+`}}`).
			log(slices.Repeat([]string{
				`"diagnosticEvent":{"urn":` + q + `,"severity":` + q + `,"message":` + q + `}`,
				`"resourcePreEvent":{"metadata":{"op":` + q + `,"urn":` + q + `,"type":` + q + `,"diffs":[` + q + `]}}`,
			}, count)...).
			save(strings.Replace(state(resources...), `"resources"`,
				`"pending_operations":[{"type":`+q+`,"resource":`+thing(text)+`}],"resources"`, 1)).end("failed")
	}
	line := quoted(fmt.Sprintf("%.100s", text))
	s.Do(http.MethodPatch, "/api/stacks/"+dev+"/tags", `{"a":`+line+`}`).Is(http.StatusNoContent)
	s.Do(http.MethodPut, client.Root+"/stacks/"+dev+"/freeze", `{"reason":`+line+`}`).Is(http.StatusOK)
	for serial := range 2 {
		terraform(s).Post("/tf/"+net, terraformState(serial+1, fmt.Sprintf(
			`"terraform_version":%s,"outputs":%s,"resources":[{"module":%[1]s,"type":%[1]s,"name":%[1]s,`+
				`"instances":[{"attributes":{"id":%[1]s,"n":%[3]d}}]}]`, q, members(`{"value":`+q+`}`), serial))).
			Is(http.StatusOK)
	}
	terraform(s).Do("LOCK", "/tf/"+net, `{"ID":`+line+`,"Operation":`+line+`,"Who":`+q+`}`).Is(http.StatusOK)
	terraform(s).Post("/tf/"+net, terraformState(9, `"outputs":{}`)).Is(http.StatusConflict)
}

func TestUsersTextStaysTextOnEveryPage(t *testing.T) {
	const text = `javascript:evil'"><evil onevil=1>{{.}}`
	s := newServer(t)
	fill(s, text, 2)
	begin(s, "acme/shop/dev", "preview").log(`"stdoutEvent":{"message":"a\u202eb\u0000"}`)
	browser, shown := s.SignIn(servertest.Token), 0
	browser.Submit("/user/settings/tokens", "note", text).Is(http.StatusSeeOther)
	query := "=" + url.QueryEscape(text)
	crawl(t, browser, func(link string, page servertest.Response) {
		require.NotRegexp(t, `<evil|evil'|"javascript:evil[^&]|(href|src|action)="(\w+:|//)|ZgotmplZ`, page.Body, link)
		if strings.Contains(page.Body, "&lt;evil") {
			shown++
		}
	}, "", "?q"+query, "search?q"+query, "audit?user"+query, "sign-in?next"+query,
		"cli-login?cliSessionPort=1&cliSessionNonce=0123456789abcdef&cliSessionDescription"+query)
	require.Greater(t, shown, 20)
	require.Contains(t, words(browser.Get(devPage+"/previews/"+s.Audit("update.preview")[0].Detail[:36])),
		"a\ufffdb\ufffd")
}

func TestNoPageShowsASecret(t *testing.T) {
	s := newServer(t)
	create(s, dev)
	for serial, value := range []string{"hush-1", "hush-2"} {
		secret := `{"p":{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","plaintext":"\"` +
			value + `\""}}`
		begin(s, dev, "update", `"config":{"shop:p":{"string":"`+value+`","secret":true},`+
			`"shop:copy":{"string":"`+value+`"}}`).
			log(`"diagnosticEvent":{"severity":"info","message":"{\"p\":\"` + value + `\"}"}`).
			log(`"resourcePreEvent":{"metadata":{"op":"update","urn":"` + urn + `db","new":{"inputs":{"p":"` + value +
				`"}}}}`).
			save(state(`{"urn":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev","type":"pulumi:pulumi:Stack",`+
				`"outputs":{"deep":[`+secret+`]}}`, thing("db", `"inputs":`+secret, `"outputs":{"copy":"`+value+`"}`))).end("succeeded")
		terraform(s).Post("/tf/"+net, terraformState(serial+1, fmt.Sprintf(
			`"outputs":{"p":{"value":%q,"sensitive":true}},"resources":[{"type":"t","name":"n","instances":`+
				`[{"attributes":{"id":"1","p":%[1]q},"sensitive_attributes":[[{"type":"get_attr","value":"p"}]]}]}]`,
			value))).Is(http.StatusOK)
	}
	browser := s.SignIn(servertest.Token)
	crawl(t, browser, func(link string, page servertest.Response) {
		require.NotContains(t, page.Body, "hush", link)
	}, "")
	require.Contains(t, words(browser.Get(devPage+"/outputs")), `deep [{"p":"[secret]"}]`)
	require.Contains(t, words(browser.Get(netPage+"/outputs")), `p "[secret]"`)
	require.Contains(t, words(browser.Get(netPage+"/diff")), "attributes.p secret changed")
}

func TestNoPageIsLargeWhateverItsTextsAre(t *testing.T) {
	for _, size := range []int{190, 2500} { // the worst for short texts, and for long ones
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			s := newServer(t)
			fill(s, strings.Repeat(`'`, size), 260)
			crawl(t, s.SignIn(servertest.Token), func(string, servertest.Response) {}, "", "search?q='")
		})
	}
}

func TestTenThousandOfEachArePaged(t *testing.T) {
	const many = `WITH RECURSIVE many (n) AS (SELECT 3 UNION ALL SELECT n + 1 FROM many WHERE n < 10000) `
	const id = `printf('00000000-0000-0000-0000-%012d', n)`
	s := newServer(t)
	create(s, dev)
	begin(s, dev, "update").save(state(things(10_000)...)).end("succeeded")
	begin(s, dev, "refresh").save(state()).end("succeeded")
	browser := s.SignIn(servertest.Token)
	crawl(t, browser, func(string, servertest.Response) {}, devPage[1:], "search?q=r")

	// all follows a list to its end.
	all := func(link, item string) (items []string) {
		for next := []string{link}; len(next) > 0; {
			page := browser.Get("/" + strings.TrimPrefix(next[0], "/")).Is(http.StatusOK)
			require.Less(t, len(page.Body), 1_000_000)
			items, next = append(items, captures(page, item)...), captures(page, `rel="next" href="([^"]+)"`)
		}
		slices.Sort(items)
		return slices.Compact(items)
	}
	require.Len(t, all(devPage+"/resources?version=1", `>(id-r\d+)<`), 10_000)

	// Written one by one, these would take minutes. The copies' sealed records do not open, so they show as damaged.
	s.Exec(many + `INSERT INTO versions SELECT ` + id + `, stack_id, n, kind, result, author, started_at, ended_at, n, flags, state_object, events_object, record
		FROM many, versions WHERE number = 1`)
	s.Exec(`UPDATE stacks SET head = 10000`)
	require.Len(t, all(devPage, `<b>(\d+)</b>`), 10_000)
	s.Exec(many + `INSERT INTO stacks (id, org, project, name, tool, tags, head, head_resources, created_at)
		SELECT ` + id + `, 'acme', 'many', 's' || n, 'terraform', 'null', 0, 0, 1 FROM many`)
	s.Exec(`UPDATE directory SET stamp = NULL`)
	for page, count := range map[string]int{"1": 50, "200": 49, "999": 49} {
		listing := browser.Get("/?page="+page).Is(http.StatusOK, "9,999 stacks")
		require.Len(t, strings.Fields(listed(listing)), count)
		require.Less(t, len(listing.Body), 1_000_000)
	}
}
