package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	permalink = "/{org}/{project}/{stack}"
	stackPage = "/stacks" + permalink
	cliQuery  = "cliSessionPort=1&cliSessionNonce=0123456789abcdef"

	terraformQuery = "redirect_uri=http://localhost:10000/login&state=s&code_challenge_method=S256&" +
		"code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
)

// pages is [needs] for the console's routes, which take a session.
var pages = map[string]need{
	"GET /assets/{name}": {role: nothing}, "GET /sign-in": {role: nothing}, "POST /sign-in": {role: nothing},
	"GET /sign-in/provider": {role: nothing}, "GET /sign-in/callback": {role: nothing},
	"POST /sign-out": {role: nothing},

	"GET /cli-login":                          {role: anyToken, query: cliQuery},
	"POST /cli-login":                         {role: anyToken, query: cliQuery},
	"GET /terraform-login":                    {role: anyToken, query: terraformQuery},
	"POST /terraform-login":                   {role: anyToken, query: terraformQuery},
	"GET /welcome/cli":                        {role: anyToken},
	"GET /":                                   {role: anyToken},
	"GET /search":                             {role: anyToken, query: "q=a"},
	"GET /deleted":                            {role: anyToken},
	"GET /user/settings/tokens":               {role: anyToken},
	"POST /user/settings/tokens":              {role: anyToken, body: "note=a"},
	"POST /user/settings/tokens/revoke":       {role: anyToken, body: "name=absent"},
	"GET /user/settings/tokens/revoke":        {role: anyToken, query: "name=absent"},
	"GET /rules":                              {role: anyToken},
	"GET /doubt":                              {role: anyToken},
	"GET /{rest:.+}":                          {role: anyToken},
	"GET " + permalink:                        {role: anyToken},
	"GET " + permalink + "/updates/{update}":  {role: anyToken},
	"GET " + permalink + "/previews/{update}": {role: anyToken},

	"GET " + stackPage:                        {role: auth.Viewer},
	"GET " + stackPage + "/resources":         {role: auth.Viewer},
	"GET " + stackPage + "/outputs":           {role: auth.Viewer},
	"GET " + stackPage + "/updates/{update}":  {role: auth.Viewer},
	"GET " + stackPage + "/previews/{update}": {role: auth.Viewer},
	"GET " + stackPage + "/diff":              {role: auth.Viewer},
	"GET " + stackPage + "/resource":          {role: auth.Viewer, query: "address=a"},
	"GET " + stackPage + "/dependents":        {role: auth.Viewer},
	"GET " + stackPage + "/download":          {role: auth.Reader},
	"GET " + stackPage + "/rollback":          {role: auth.Viewer, query: "to=1"},
	"GET " + stackPage + "/accept":            {role: auth.Viewer},
	"GET " + stackPage + "/freeze":            {role: auth.Viewer},
	"GET " + stackPage + "/unfreeze":          {role: auth.Viewer},
	"GET " + stackPage + "/unlock":            {role: auth.Viewer},
	"GET " + stackPage + "/undelete":          {role: auth.Viewer},

	"POST " + stackPage + "/unlock":   {role: auth.Writer, body: "reason=a"},
	"POST " + stackPage + "/rollback": {role: auth.Maintainer, body: "reason=a&to=1&head=" + someID},
	"POST " + stackPage + "/accept":   {role: auth.Maintainer, body: "reason=a"},
	"POST " + stackPage + "/freeze":   {role: auth.Maintainer, body: "reason=a"},
	"POST " + stackPage + "/unfreeze": {role: auth.Maintainer, body: "reason=a"},
	"POST " + stackPage + "/undelete": {role: auth.Maintainer, body: "reason=a"},

	"GET /audit": {role: auth.Admin}, "GET /backups": {role: auth.Admin},
	"POST /doubt": {role: auth.Admin, body: "reason=a&name=absent"},
	"GET /doctor": {role: auth.Admin, onAll: true},
}

func TestEveryPageWithEverySession(t *testing.T) {
	servertest.OneOrEach(t, func(t *testing.T, s *servertest.Server) {
		strangers := map[string]servertest.Client{"nobody": s.Browser(),
			"an expired session": s.SignIn(s.NewToken("expired", auth.Admin, "*"))}
		s.Clock.Advance(time.Hour)
		strangers["a revoked token's session"] = s.SignIn(s.NewToken("revoked", auth.Admin, "*"))
		s.Revoke("revoked")
		createStack(s.Client, dev)
		strangers["a lease"] = s.Browser().With("Cookie", "statekeep-session="+beginOn(s.Client, dev).Token)
		strangers["a token as a cookie"] = s.Browser().With("Cookie", "statekeep-session="+servertest.Token)
		strangers["a token as a header"] = s.Browser().As(servertest.Token)
		elsewhere, tokens := s.SignIn(s.NewToken("elsewhere", auth.Maintainer, "other/*/*")), map[auth.Role]string{}
		for _, role := range roles {
			tokens[role] = s.NewToken(string(role), role, "acme/*/*")
		}

		made := 0
		for route, n := range pages {
			made++
			method, path, _ := strings.Cut(route, " ")
			path = strings.NewReplacer(permalink, fmt.Sprint("/acme/shop/s", made), "{update}", "1", "{name}",
				"live.js", "{rest:.+}", "absent").Replace(path) + "?" + n.query
			createStack(s.Client, fmt.Sprint("acme/shop/s", made))
			s.Post(fmt.Sprint("/api/stacks/acme/shop/s", made, "/import"), emptyState).Is(http.StatusOK)
			// try returns the answer, and how many entries it added to the audit log.
			try := func(browser servertest.Client) (servertest.Response, int) {
				entries := s.Count("audit_entries")
				return browser.Do(method, path, n.body), s.Count("audit_entries") - entries
			}
			if method == http.MethodPost {
				answer, recorded := try(s.SignIn(servertest.Token).With("Sec-Fetch-Site", "same-site"))
				answer.Is(http.StatusForbidden, "nother site")
				require.Zero(t, recorded, route)
			}
			if n.role == nothing {
				answer, _ := try(s.Browser())
				require.Contains(t, []int{http.StatusOK, http.StatusSeeOther, http.StatusBadRequest, http.StatusUnauthorized},
					answer.Status, route)
				require.NotContains(t, answer.Header.Get("Location"), "sign-in?next")
				continue
			}
			for who, stranger := range strangers {
				answer, recorded := try(stranger)
				require.Regexp(t, `^/sign-in\b`, answer.Is(http.StatusSeeOther).Header.Get("Location"), "%s for %s",
					route, who)
				require.Zero(t, recorded, "%s for %s", route, who)
			}
			refused := func(browser servertest.Client) {
				denials := s.Count(`audit_entries WHERE action = 'access.deny'`)
				answer, recorded := try(browser)
				answer.Is(http.StatusForbidden)
				require.Equal(t, []int{1, denials + 1},
					[]int{recorded, s.Count(`audit_entries WHERE action = 'access.deny'`)}, route)
			}
			if n.role != anyToken {
				refused(elsewhere)
			}
			if n.onAll {
				refused(s.SignIn(tokens[n.role]))
				answer, _ := try(s.SignIn(servertest.Token))
				answer.Is(http.StatusOK)
				continue
			}
			for i, role := range roles {
				if i < slices.Index(roles, n.role) {
					refused(s.SignIn(tokens[role]))
					continue
				}
				answer, _ := try(s.SignIn(tokens[role]))
				require.Contains(t, []int{http.StatusOK, http.StatusSeeOther, http.StatusNotFound, http.StatusConflict},
					answer.Status, "%s for %s", route, role)
				require.NotContains(t, answer.Header.Get("Location"), "sign-in?next")
			}
		}
	})
}
