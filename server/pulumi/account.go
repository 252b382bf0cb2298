package pulumi

import (
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

type capability struct {
	Name          string        `json:"capability"`
	Version       int           `json:"version"`
	Configuration *schemaConfig `json:"configuration,omitempty"`
}

type schemaConfig struct {
	Version int `json:"version"`
}

// capabilities leaves out delta checkpoints on purpose. In that mode the CLI drops pending operations, so a create
// that was in flight when it died would leave no trace.
func capabilities(x *web.Exchange) error {
	return web.Reply(x, struct {
		Capabilities []capability `json:"capabilities"`
	}{[]capability{
		{Name: "batch-encrypt", Version: 1},
		{Name: "deployment-schema-version", Version: 1, Configuration: &schemaConfig{pulumistate.NewestSchema}},
		{Name: "stack-outputs", Version: 1},
		{Name: "begin-update", Version: 1},
	}})
}

type account struct {
	Login string     `json:"githubLogin"`
	Name  string     `json:"name"`
	Orgs  []account  `json:"organizations,omitempty"`
	Token *tokenInfo `json:"tokenInfo,omitempty"`
}

type tokenInfo struct {
	Name string `json:"name"`
	Org  string `json:"organization"`
}

func (a adapter) user(x *web.Exchange) error {
	orgs, err := a.Inspect.Orgs(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	user := account{Login: x.Caller.User, Name: x.Caller.User}
	if x.Caller.IsMachine() {
		// The CLI takes the login for the org of a bare PULUMI_STACK, and older ones for that of any bare name.
		user.Login = stack.DefaultOrg
		user.Token = &tokenInfo{Name: x.Caller.Token, Org: stack.DefaultOrg}
	}
	for _, org := range orgs {
		user.Orgs = append(user.Orgs, account{Login: org, Name: org})
	}
	return web.Reply(x, user)
}

func defaultOrg(x *web.Exchange) error {
	return web.Reply(x, struct{ GitHubLogin string }{stack.DefaultOrg})
}

// noTemplates lets `pulumi new` go on to the public ones. It takes a 404 here for the end.
func noTemplates(x *web.Exchange) error {
	return web.Reply(x, struct {
		Templates []struct{} `json:"templates"`
	}{})
}
