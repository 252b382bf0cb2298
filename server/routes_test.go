package server_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/mux"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
)

// Besides the least role, a route may need one of these.
const (
	nothing    auth.Role = "nothing"
	anyToken   auth.Role = "any token"
	itsLease   auth.Role = "its lease"
	adminOfAll auth.Role = "admin of all stacks"
)

// A need is who may use a route, and a request that is sound enough to reach that decision.
type need struct {
	role        auth.Role
	query, body string
	// readersGet, unless 0, is the refusal for a role that is too low and may read the state.
	readersGet int
	// onlyFinds marks a route of the role outputs that gives nothing of a state.
	onlyFinds bool
	// onAll marks a page that takes its role on all stacks.
	onAll bool
}

const (
	pulumiStack  = "/api/stacks/{org}/{project}/{stack}"
	pulumiUpdate = pulumiStack + "/update/{update}"
	apiStack     = client.Root + "/stacks/{org}/{project}/{stack}"
	tfState      = "/tf/{org}/{project}/{stack}"
	tfeAPI       = "/api/v2"
	tfeOrg       = tfeAPI + "/organizations/{org}"
	tfeNamed     = tfeOrg + "/workspaces/{workspace}"
	tfeByID      = tfeAPI + "/workspaces/{id}"

	emptyState = `{"version":3,"deployment":{}}`
	applyLock  = `{"ID":"1","Operation":"OperationTypeApply"}`
	planLock   = `{"ID":"1","Operation":"OperationTypePlan"}`
)

// needs has a line for each route and method, and so is the statement of who may do what.
var needs = map[string]need{
	"GET /healthz": {role: nothing}, "HEAD /healthz": {role: nothing}, "GET /readyz": {role: nothing},
	"HEAD /readyz":                         {role: nothing},
	"GET /api/capabilities":                {role: nothing},
	"POST /api/oauth/token":                {role: nothing},
	"GET " + client.Root:                   {role: nothing},
	"GET " + client.Root + "/openapi.yaml": {role: nothing},

	"GET /api/user":                       {role: anyToken},
	"GET /api/user/organizations/default": {role: anyToken},
	"GET /api/registry/templates":         {role: anyToken},
	"GET /api/user/stacks":                {role: anyToken},
	"HEAD /api/stacks/{org}/{project}":    {role: anyToken},
	"GET " + client.Root + "/stacks":      {role: anyToken},
	"GET " + client.Root + "/locks":       {role: anyToken},
	"GET " + client.Root + "/search":      {role: anyToken, query: "text=a"},

	"GET " + pulumiStack:              {role: auth.Outputs, onlyFinds: true},
	"GET " + pulumiStack + "/outputs": {role: auth.Outputs},
	"POST " + pulumiStack + "/decrypt/{notice:log-decryption|log-batch-decryption}": {role: auth.Outputs},
	"GET " + tfState + "/outputs":  {role: auth.Outputs},
	"HEAD " + tfState + "/outputs": {role: auth.Outputs},

	"GET " + pulumiStack + "/export":           {role: auth.Reader},
	"GET " + pulumiStack + "/export/{version}": {role: auth.Reader},
	"GET " + pulumiStack + "/updates":          {role: auth.Viewer},
	"GET " + pulumiStack + "/updates/latest":   {role: auth.Reader},
	"GET " + pulumiUpdate:                      {role: auth.Viewer},
	"GET " + pulumiUpdate + "/events":          {role: auth.Reader},
	"GET " + apiStack:                          {role: auth.Viewer},
	"GET " + apiStack + "/versions":            {role: auth.Viewer},
	"GET " + apiStack + "/diff":                {role: auth.Viewer, query: "from=1"},
	"GET " + apiStack + "/blame":               {role: auth.Viewer, query: "resource=a"},
	"GET " + apiStack + "/state":               {role: auth.Reader},
	"GET " + apiStack + "/rollback":            {role: auth.Viewer, query: "to=1"},
	"GET " + tfState:                           {role: auth.Reader},
	"HEAD " + tfState:                          {role: auth.Reader},

	"POST " + pulumiStack + "/encrypt":       {role: auth.Planner, body: `{"plaintext":"AA=="}`},
	"POST " + pulumiStack + "/decrypt":       {role: auth.Planner, body: `{"ciphertext":"AA=="}`},
	"POST " + pulumiStack + "/batch-encrypt": {role: auth.Planner, body: `{"plaintexts":["AA=="]}`},
	"POST " + pulumiStack + "/batch-decrypt": {role: auth.Planner, body: `{"ciphertexts":["AA=="]}`},
	"POST " + pulumiUpdate:                   {role: auth.Planner, body: `{}`},
	"GET " + apiStack + "/history":           {role: auth.Planner},
	"LOCK " + tfState + "/lock":              {role: auth.Planner, body: planLock},
	"UNLOCK " + tfState:                      {role: auth.Planner, body: planLock},
	"UNLOCK " + tfState + "/lock":            {role: auth.Planner},
	"DELETE " + tfState + "/lock":            {role: auth.Planner},

	"POST /api/stacks/{org}/{project}":                               {role: auth.Writer, body: `{"stackName":"new"}`},
	"POST " + pulumiStack + "/rename":                                {role: auth.Writer, body: `{}`},
	"PATCH " + pulumiStack + "/tags":                                 {role: auth.Writer, body: `{}`},
	"POST " + pulumiStack + "/import":                                {role: auth.Writer, body: emptyState},
	"POST " + pulumiStack + "/{kind:update|preview|refresh|destroy}": {role: auth.Writer, body: `{}`},
	"POST " + pulumiStack + "/begin-update": {role: auth.Writer,
		body: `{"updateKind":"update"}`},
	"POST " + pulumiUpdate + "/cancel": {role: auth.Writer},
	"POST " + apiStack + "/state":      {role: auth.Writer, body: emptyState},
	"POST " + apiStack + "/history":    {role: auth.Writer},
	"POST " + apiStack + "/unlock":     {role: auth.Writer, body: `{}`},
	"POST " + tfState:                  {role: auth.Writer, body: tfBody},
	"PUT " + tfState:                   {role: auth.Writer, body: tfBody},
	"LOCK " + tfState:                  {role: auth.Writer, body: applyLock},
	"POST " + tfState + "/lock":        {role: auth.Writer, body: applyLock},

	"DELETE " + pulumiStack:                  {role: auth.Writer},
	"DELETE " + tfState:                      {role: auth.Writer},
	"POST " + apiStack + "/rollback":         {role: auth.Maintainer, body: `{"to":1,"head":"` + someID + `"}`},
	"POST " + apiStack:                       {role: auth.Writer},
	"GET " + client.Root + "/rules":          {role: anyToken},
	"PUT " + client.Root + "/rules":          {role: auth.Maintainer, body: `{"kind":"guard","on":"acme/shop/*","mode":"off"}`},
	"DELETE " + client.Root + "/rules":       {role: auth.Maintainer, query: "kind=guard&on=acme/shop/*"},
	"POST " + apiStack + "/accept":           {role: auth.Maintainer},
	"PUT " + apiStack + "/freeze":            {role: auth.Maintainer, body: `{"reason":"a"}`},
	"DELETE " + apiStack + "/freeze":         {role: auth.Maintainer},
	"PUT " + apiStack + "/protection":        {role: auth.Maintainer},
	"DELETE " + apiStack + "/protection":     {role: auth.Maintainer},
	"PUT " + apiStack + "/pins/{version}":    {role: auth.Maintainer},
	"DELETE " + apiStack + "/pins/{version}": {role: auth.Maintainer},
	"POST " + apiStack + "/undelete":         {role: auth.Maintainer, body: `{}`},
	"POST " + apiStack + "/purge":            {role: auth.Maintainer, body: `{}`},
	"POST " + client.Root + "/names/accept":  {role: auth.Maintainer, query: "pattern=acme/shop/*"},

	"GET /api/orgs/{org}/auditlogs/v2":        {role: auth.Admin},
	"GET /api/orgs/{org}/auditlogs/v2/export": {role: auth.Admin},
	"GET " + client.Root + "/audit":           {role: auth.Admin},
	"GET " + client.Root + "/doctor":          {role: adminOfAll},
	"GET " + client.Root + "/tokens":          {role: auth.Admin},
	"POST " + client.Root + "/tokens": {role: auth.Admin,
		body: `{"name":"new","role":"reader","on":"acme/a/b"}`},
	"DELETE " + client.Root + "/tokens/{name}": {role: auth.Admin},
	"POST " + client.Root + "/resume":          {role: auth.Admin, body: `{}`},
	"GET " + client.Root + "/grants":           {role: auth.Admin},
	"POST " + client.Root + "/grants": {role: auth.Admin,
		body: `{"subject":"user:a","role":"reader","on":"acme/a/b"}`},
	"DELETE " + client.Root + "/grants": {role: auth.Admin,
		query: "subject=user:a&role=reader&on=acme/a/b"},
	"GET " + client.Root + "/trust":                    {role: auth.Admin},
	"POST " + client.Root + "/trust":                   {role: auth.Admin, body: `{"on":"acme/a/b"}`},
	"DELETE " + client.Root + "/trust/{name}":          {role: auth.Admin},
	"GET " + client.Root + "/webhooks":                 {role: auth.Admin},
	"POST " + client.Root + "/webhooks":                {role: auth.Admin, body: `{"on":"acme/a/b"}`},
	"DELETE " + client.Root + "/webhooks/{name}":       {role: auth.Admin},
	"PUT " + client.Root + "/webhooks/{name}/pause":    {role: auth.Admin},
	"DELETE " + client.Root + "/webhooks/{name}/pause": {role: auth.Admin},
	"POST " + client.Root + "/webhooks/{name}/test":    {role: auth.Admin},

	"GET " + apiStack + "/dependents":               {role: auth.Viewer},
	"GET " + apiStack + "/impact":                   {role: auth.Viewer},
	"GET " + apiStack + "/lock":                     {role: auth.Viewer},
	"POST " + apiStack + "/rename":                  {role: auth.Writer, body: `{"to":"acme/shop/renamed"}`},
	"DELETE " + apiStack:                            {role: auth.Writer},
	"POST " + client.Root + "/retention/plan":       {role: auth.Admin, body: `{"on":"acme/shop/*"}`},
	"POST " + client.Root + "/tokens/{name}/rotate": {role: auth.Admin, body: `{}`},

	"GET " + client.Root + "/adoptions":   {role: anyToken},
	"POST " + apiStack + "/adoption/plan": {role: auth.Writer},
	"POST " + apiStack + "/adoption":      {role: auth.Writer},
	"PATCH " + apiStack + "/tags":         {role: auth.Writer, body: `{}`},

	"GET /.well-known/terraform.json":                   {role: nothing},
	"GET " + tfeAPI + "/ping":                           {role: nothing},
	"POST " + tfeAPI + "/oauth/token":                   {role: nothing},
	"GET " + tfeOrg + "/entitlement-set":                {role: anyToken},
	"GET " + tfeOrg + "/projects":                       {role: anyToken, query: "filter[names]=a"},
	"GET " + tfeOrg + "/workspaces":                     {role: anyToken},
	"GET " + tfeNamed:                                   {role: auth.Outputs, onlyFinds: true},
	"PATCH " + tfeByID:                                  {role: auth.Outputs, onlyFinds: true, body: `{}`},
	"GET " + tfeByID + "/tag-bindings":                  {role: auth.Outputs, onlyFinds: true},
	"GET " + tfeByID + "/current-state-version":         {role: auth.Outputs, onlyFinds: true},
	"GET " + tfeByID + "/current-state":                 {role: auth.Outputs},
	"GET " + tfeByID + "/current-state-version-outputs": {role: auth.Outputs},
	"GET " + tfeAPI + "/state-version-outputs/{output}": {role: auth.Outputs},
	"POST " + tfeByID + "/actions/unlock":               {role: auth.Planner},
	"POST " + tfeByID + "/actions/force-unlock":         {role: auth.Planner},
	"POST " + tfeOrg + "/workspaces":                    {role: auth.Writer, body: `{"data":{"attributes":{"name":"shop.new"}}}`},
	"PATCH " + tfeByID + "/tag-bindings":                {role: auth.Writer, body: `{}`},
	"POST " + tfeByID + "/relationships/tags":           {role: auth.Writer, body: `{}`},
	"POST " + tfeByID + "/actions/lock":                 {role: auth.Writer, readersGet: http.StatusLocked},
	"POST " + tfeByID + "/state-versions":               {role: auth.Writer, body: `{}`},
	"POST " + tfeNamed + "/actions/safe-delete":         {role: auth.Writer},
	"DELETE " + tfeNamed:                                {role: auth.Writer},

	"POST " + pulumiUpdate + "/renew_lease":     {role: itsLease},
	"PATCH " + pulumiUpdate + "/journalentries": {role: itsLease, body: `{"entries":[]}`},
	"PATCH " + pulumiUpdate + "/checkpoint":     {role: itsLease, body: emptyState},
	"POST " + pulumiUpdate + "/events/batch":    {role: itsLease, body: `{"events":[]}`},
	"POST " + pulumiUpdate + "/complete":        {role: itsLease, body: `{"status":"failed"}`},
}

const someID = "11111111-1111-1111-1111-111111111111"

var roles = []auth.Role{auth.Outputs, auth.Viewer, auth.Reader, auth.Planner, auth.Writer, auth.Maintainer, auth.Admin}

func routes(t *testing.T) (all []string) {
	t.Helper()
	require.NoError(t, server.Router().Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, err := route.GetPathTemplate()
		methods, _ := route.GetMethods()
		if len(methods) == 0 {
			require.True(t, strings.HasPrefix(path, "/tf/") || path == tfeAPI+"/",
				"only Terraform's refusals of all else may take any method, and not %s", path)
		}
		for _, method := range methods {
			all = append(all, method+" "+path)
		}
		return err
	}))
	return all
}

func TestEachRouteSaysWhoMayUseIt(t *testing.T) {
	require.ElementsMatch(t, routes(t), slices.AppendSeq(slices.Collect(maps.Keys(needs)), maps.Keys(pages)))
}

// A walk has a credential of each sort, and makes a stack of each tool for each route.
type walk struct {
	*servertest.Server
	t                           *testing.T
	tokens                      map[auth.Role]string
	expired, revoked, elsewhere string
	otherLease, lease           string
	stacks                      int
}

func TestEveryRouteWithEveryCredential(t *testing.T) {
	servertest.OneOrEach(t, func(t *testing.T, s *servertest.Server) {
		w := &walk{Server: s, t: t, tokens: map[auth.Role]string{}, expired: s.NewToken("expired", auth.Admin, "*")}
		s.Clock.Advance(time.Hour)
		w.revoked, w.elsewhere = s.NewToken("revoked", auth.Admin, "*"),
			s.NewToken("elsewhere", auth.Maintainer, "other/*/*")
		s.Revoke("revoked")
		for _, role := range roles {
			w.tokens[role] = s.NewToken(string(role), role, "acme/*/*")
		}
		s.Post("/api/stacks/acme/busy", `{"stackName":"dev"}`).Is(http.StatusOK)
		w.otherLease = beginOn(s.Client, "acme/busy/dev").Token
		for _, route := range slices.Sorted(maps.Keys(needs)) {
			s.Clock.Advance(20 * time.Second) // for the limit on failed sign-ins
			w.try(route, needs[route])
		}
	})
}

func (w *walk) try(route string, n need) {
	method, path, _ := strings.Cut(route, " ")
	w.stacks++
	stack, update := fmt.Sprint("s", w.stacks), someID
	isTFE := strings.HasPrefix(path, tfeAPI)
	if strings.HasPrefix(path, "/tf/") || isTFE {
		w.WithPassword(servertest.Token).Post("/tf/acme/shop/"+stack, tfBody).Is(http.StatusOK)
	} else {
		w.Post("/api/stacks/acme/shop", `{"stackName":"`+stack+`"}`).Is(http.StatusOK)
	}
	if n.role == itsLease {
		started := beginOn(w.Client, "acme/shop/"+stack)
		update, w.lease = started.UpdateID, started.Token
	}
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	path = strings.NewReplacer("{org}", "acme", "{project}", "shop", "{stack}", stack, "{update}", update, "{version}",
		"1", "{name}", "absent",
		"{workspace}", "shop."+stack, "{id}", "ws-"+encode("acme/shop/"+stack), "{output}", "wsout-"+encode("acme/shop/"+stack+" o"),
		"{kind:update|preview|refresh|destroy}", "update", "{notice:log-decryption|log-batch-decryption}",
		"log-decryption").Replace(path) + "?" + n.query
	send := func(authorization string) int {
		response := w.With("Authorization", authorization).Do(method, path, n.body)
		require.NoError(w.t, response.Err, route)
		return response.Status
	}
	as := func(token string) string {
		if strings.HasPrefix(path, "/tf/") {
			return servertest.BasicAuth(token)
		}
		if isTFE {
			return "Bearer " + token
		}
		return "token " + token
	}
	allowed := func(authorization, who string) {
		status := send(authorization)
		require.True(w.t, status != http.StatusUnauthorized && status != http.StatusForbidden &&
			status < http.StatusTooManyRequests, "%s for %s: %d", route, who, status)
	}
	refused := func(authorization, who string, want int, audited bool) {
		const refusals = `audit_entries WHERE action IN ('access.deny', 'access.sign-in-failed')`
		entries, earlier := w.Count("audit_entries"), w.Count(refusals)
		require.Equal(w.t, want, send(authorization), "%s for %s", route, who)
		recorded := w.Count(refusals) - earlier
		require.Equal(w.t, audited, recorded == 1, "%s for %s: %d refusals were recorded", route, who, recorded)
		require.Equal(w.t, entries+recorded, w.Count("audit_entries"), "%s did something for %s", route, who)
	}

	if n.role == nothing {
		allowed("", "nobody")
		return
	}
	refused("", "nobody", http.StatusUnauthorized, false)
	if n.role == itsLease {
		refused("update-token "+w.otherLease, "another update's lease", http.StatusForbidden, true)
		refused("update-token "+w.tokens[auth.Admin], "a token as a lease", http.StatusForbidden, true)
		for _, token := range append(slices.Collect(maps.Values(w.tokens)), w.expired, w.revoked) {
			refused(as(token), "a token", http.StatusUnauthorized, false)
		}
		allowed("update-token "+w.lease, "its lease")
		return
	}
	invalid := http.StatusUnauthorized
	if isTFE {
		invalid = http.StatusForbidden // whose reason the clients show
	}
	refused("update-token "+w.otherLease, "a lease", invalid, false)
	for who, token := range map[string]string{"an expired token": w.expired, "a revoked token": w.revoked,
		"a lease as a token": w.otherLease} {
		refused(as(token), who, invalid, true)
	}
	if n.role != anyToken {
		refused(as(w.elsewhere), "a maintainer of other stacks", http.StatusForbidden, true)
	}
	if n.role == adminOfAll {
		for role, token := range w.tokens {
			refused(as(token), string(role), http.StatusForbidden, true)
		}
		allowed(as(servertest.Token), string(adminOfAll))
		return
	}
	for i, role := range roles {
		// The role outputs stands apart, and a viewer has no more of it than finding a stack.
		if i < slices.Index(roles, n.role) || (role == auth.Viewer && n.role == auth.Outputs && !n.onlyFinds) {
			want := http.StatusForbidden
			if n.readersGet != 0 && role != auth.Outputs && role != auth.Viewer {
				want = n.readersGet
			}
			refused(as(w.tokens[role]), string(role), want, true)
			continue
		}
		allowed(as(w.tokens[role]), string(role))
		w.Post(client.Root+"/stacks/acme/shop/"+stack+"/unlock", `{}`) // or the next role would meet this one's lock
	}
}
