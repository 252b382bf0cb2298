package api_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/gorilla/mux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/api"
	"github.com/statekeep/statekeep/server/internal/web"
	"github.com/statekeep/statekeep/server/servertest"
)

// description returns the file that the server serves, made strict: a member that it does not list is an error.
func description(t *testing.T, s *servertest.Server) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData([]byte(s.Get(client.Root + "/openapi.yaml").Is(http.StatusOK).Body))
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	for _, schema := range doc.Components.Schemas {
		schema.Value.WithoutAdditionalProperties()
	}
	return doc
}

func operations(doc *openapi3.T) map[string]*openapi3.Operation {
	all := map[string]*openapi3.Operation{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			all[method+" "+doc.Servers[0].URL+path] = operation
		}
	}
	return all
}

func TestTheDescriptionHasExactlyTheRoutersRoutes(t *testing.T) {
	s, router := newServer(t), mux.NewRouter()
	described := operations(description(t, s))
	api.Mount(router, &web.Backend{}, api.UseCases{})
	var routed []string
	require.NoError(t, router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, err := route.GetPathTemplate()
		require.NoError(t, err)
		methods, err := route.GetMethods()
		routed = append(routed, strings.Join(methods, ",")+" "+path)
		return err
	}))
	require.ElementsMatch(t, routed, slices.Collect(maps.Keys(described)))

	for route, operation := range described {
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(route), " ")
		status := s.With("Authorization", "").Do(method, path, "").Status
		require.Equal(t, operation.Security == nil, status == http.StatusUnauthorized, route)
	}
}

// checkedServer holds each request and its answer against doc, and takes the operations that succeed out of unused.
func checkedServer(
	t *testing.T, s *servertest.Server, doc *openapi3.T, unused map[string]*openapi3.Operation,
) servertest.Client {
	t.Helper()
	router, err := gorillamux.NewRouter(doc)
	require.NoError(t, err)
	handler := server.Handler(s.Store, s.Config)
	checked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, parameters, err := router.FindRoute(r)
		if !assert.NoError(t, err, r.URL) {
			return
		}
		for name := range r.URL.Query() {
			assert.NotNil(t, route.Operation.Parameters.GetByInAndName("query", name), "%s of %s", name, r.URL)
		}
		request := &openapi3filter.RequestValidationInput{
			Request: r, PathParams: parameters, Route: route,
			Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		}
		assert.NoError(t, openapi3filter.ValidateRequest(r.Context(), request), r.URL)
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, r)
		assert.NoError(t, openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: request, Status: answer.Code, Header: answer.Header(),
			Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())),
		}), r.URL)
		if answer.Code == http.StatusOK {
			delete(unused, r.Method+" "+doc.Servers[0].URL+route.Path)
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	t.Cleanup(checked.Close)
	return servertest.NewClient(t, checked.URL)
}

func TestEveryOperationAnswersAsItIsDescribed(t *testing.T) {
	s := newServer(t)
	doc := description(t, s)
	unused := operations(doc)
	checked, ctx := checkedServer(t, s, doc, unused), t.Context()
	c := checked.API()
	ok := func(_ any, err error) {
		t.Helper()
		require.NoError(t, err)
	}
	write(s, resources(thing("a", "1", `"inputs":{"n":null}`), thing("b", "2", holding(`"ciphertext":"x"`))))
	write(s, resources(thing("a", "3", `"inputs":{"n":[1]}`), thing("b", "2", holding(`"ciphertext":"y"`))))
	started := servertest.Decode[struct{ UpdateID, Token string }](s.Post(devPulumi+"/begin-update",
		`{"updateKind":"refresh","tags":{"a":"b"}}`))
	s.With("Authorization", "update-token "+started.Token).Do(http.MethodPatch,
		devPulumi+"/update/"+started.UpdateID+"/checkpoint", pulumiState()).Is(http.StatusNoContent)

	checked.Get(client.Root + "/openapi.yaml").Is(http.StatusOK)
	checked.Get(netAPI).Is(http.StatusNotFound)
	ok(c.Locked(ctx, "*"))
	ok(c.Unlock(ctx, dev, client.UnlockRequest{SetAsideJournal: true}))
	ok(c.Freeze(ctx, dev, "why"))
	ok(c.SetProtected(ctx, dev, true))
	ok(c.EditTags(ctx, dev, client.TagEdit{Set: map[string]string{"c": ""}, Remove: []string{"a"}}))
	ok(c.Stacks(ctx, client.StackQuery{Pattern: "*", Tag: []string{"c"}, Status: []string{"frozen"}, NewerThan: 60}))
	ok(c.History(ctx, dev, 2))
	ok(c.Diff(ctx, dev, 1, 2))
	ok(c.Blame(ctx, dev, "a", nil))
	ok(c.Accept(ctx, dev, false))
	checked.Rollback(dev, 2, true)
	checked.Rollback(dev, 1, false)
	ok(c.Unfreeze(ctx, dev))
	ok(c.SetProtected(ctx, dev, false))
	ok(c.SetPin(ctx, dev, 1, true))
	ok(c.SetPin(ctx, dev, 1, false))
	ok(nil, c.Export(ctx, dev, 1, "", io.Discard))
	ok(c.Import(ctx, net, strings.NewReader(sealedByTofu)))
	file, err := c.ExportHistory(ctx, net, "a b")
	require.NoError(t, err)
	ok(c.ImportHistory(ctx, net+"-copy", "a b", file, true))
	header := `{"statekeepHistory":1,"tool":"terraform","index":[]}`
	ok(c.PlanAdoption(ctx, net+"-adopted", strings.NewReader(header)))
	ok(c.Adopt(ctx, net+"-adopted", "", strings.NewReader(header), false))
	ok(c.ListAdopted(ctx))
	ok(c.Search(ctx, "a", "*", nil))
	checked.Get(netAPI).Is(http.StatusOK)
	for _, end := range []func(context.Context, string, client.DeletedRequest) (client.Stack, error){c.Undelete,
		c.Purge} {
		s.Do(http.MethodDelete, devPulumi+"?force=true", "").Is(http.StatusNoContent)
		ok(c.Stacks(ctx, client.StackQuery{Deleted: true}))
		ok(end(ctx, dev, client.DeletedRequest{}))
	}
	ok(c.CreateToken(ctx, client.TokenRequest{Name: "ci", Role: "reader", On: "*", ExpiresIn: 60}))
	ok(c.AddTrust(ctx, client.TrustRequest{Name: "ci", Issuer: s.URL, Audience: "a",
		Claims: map[string]string{"sub": "b"}, Role: "reader", On: "*"}))
	ok(c.AddWebhook(ctx, client.WebhookRequest{Name: "ci", URL: s.URL, On: "a/*", Events: []string{"lock.overdue"}}))
	grant := client.Grant{Subject: "token:ci", Role: "outputs", On: "a/*"}
	ok(c.AddGrant(ctx, grant))
	ok(c.Tokens(ctx))
	ok(c.ResumeTokens(ctx, client.ResumeRequest{}))
	ok(c.AcceptNames(ctx, client.AcceptNamesParams{Pattern: "*"}))
	ok(c.CreateStack(ctx, net+"-new", client.CreateStackParams{Tool: "pulumi"}))
	ok(c.SetRule(ctx, client.Rule{Kind: "guard", On: "a/*", Mode: "off"}))
	keep := &client.Retention{Versions: 1, Seconds: 1}
	ok(c.PlanRetention(ctx, client.RetentionRequest{On: "*", Keep: keep}))
	ok(c.SetRule(ctx, client.Rule{Kind: "retain", On: "a/*", Keep: keep}))
	ok(c.Rules(ctx))
	ok(c.GetImpact(ctx, net+"-new", client.GetImpactParams{To: "a/b"}))
	ok(c.RemoveRule(ctx, client.RemoveRuleParams{Kind: "guard", On: "a/*"}))
	ok(c.Dependents(ctx, net))
	ok(c.LockStatus(ctx, net))
	ok(c.RenameStack(ctx, net+"-new", client.RenameRequest{To: net + "-newer"}))
	ok(c.DeleteStack(ctx, net+"-newer", client.DeleteStackParams{Force: true}))
	ok(c.RotateToken(ctx, "ci", client.RotateRequest{Overlap: new(uint32(0))}))
	ok(c.Grants(ctx))
	ok(c.Trusts(ctx))
	ok(c.Webhooks(ctx))
	ok(c.Examine(ctx))
	ok(c.RemoveGrant(ctx, grant))
	ok(c.RevokeToken(ctx, "ci"))
	ok(c.RemoveTrust(ctx, "ci"))
	for _, change := range []func(context.Context, string) (client.Named, error){c.TestWebhook, c.PauseWebhook,
		c.ResumeWebhook, c.RemoveWebhook} {
		ok(change(ctx, "ci"))
	}
	ok(c.Audit(ctx, client.AuditQuery{Pattern: "*", User: "admin", Token: "environment", Action: "state",
		Since: time.Unix(1, 0), Until: time.Now()}, 1))
	require.Empty(t, slices.Collect(maps.Keys(unused)))
}
