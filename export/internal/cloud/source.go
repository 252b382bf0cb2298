package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

func pathOf(name stack.Name) string {
	return fmt.Sprintf("/api/stacks/%s/%s/%s",
		url.PathEscape(name.Org), url.PathEscape(name.Project), url.PathEscape(name.Stack))
}

type stackPage struct {
	Stacks            []struct{ OrgName, ProjectName, StackName string }
	ContinuationToken string
}

// Find returns every stack that the token may see. org, unless empty, takes the place of each one's own.
func (c *Client) Find(ctx context.Context, org string) (stream.Found, error) {
	var found stream.Found
	query := ""
	for {
		page, err := call[stackPage](ctx, c, http.MethodGet, "/api/user/stacks"+query, nil)
		if err != nil {
			return found, err
		}
		for _, listed := range page.Stacks {
			there := stack.Name{Org: listed.OrgName, Project: listed.ProjectName, Stack: listed.StackName}
			found.Stacks = append(found.Stacks, stream.Stack{
				Name:  stack.Name{Org: cmp.Or(org, there.Org), Project: there.Project, Stack: there.Stack},
				Tool:  stack.Pulumi,
				Place: c.url + "/" + there.String(),
				Open:  source{service: c, name: there}.open,
			})
		}
		next := "?continuationToken=" + url.QueryEscape(page.ContinuationToken)
		if page.ContinuationToken == "" || next == query {
			return found, nil
		}
		query = next
	}
}

// A source is one stack of a server.
type source struct {
	service *Client
	name    stack.Name
}

type stackInfo struct {
	Tags             stack.Tags
	Version          int
	CurrentOperation *struct{ Kind, Author string }
	// Either of these is set where the stack's config is an ESC environment, and no file.
	Config             struct{ Environment string }
	ManagedEnvironment json.RawMessage
}

// environment names the ESC environment that is the stack's config, if there is one.
func (info stackInfo) environment() string {
	managed := rawjson.Value(info.ManagedEnvironment).Unquoted()
	if managed == "null" || managed == "false" {
		managed = ""
	}
	return cmp.Or(info.Config.Environment, managed)
}

// checkIdle fails if the stack has an update that is running, or that is later than newest.
func (info stackInfo) checkIdle(newest history.Version) error {
	if running := info.CurrentOperation; running != nil {
		return fault.Conflict.Errorf("it is locked there, by %s's %s: wait for that", running.Author, running.Kind)
	}
	if info.Version > newest.Number || newest.Result == "in-progress" {
		return fault.Conflict.Errorf(
			"it is at version %d there, which its history does not show as finished: try again", info.Version)
	}
	return nil
}

func (s source) open(ctx context.Context) (stream.History, error) {
	versions, err := s.versions(ctx)
	if err != nil {
		return stream.History{}, err
	}
	if len(versions) == 0 {
		creation := stream.NewPulumiStack(pulumistate.Empty()).Version
		creation.Source = &history.Source{Key: "new"}
		versions = []history.Version{creation}
	}
	newest := versions[len(versions)-1]
	// The stack is read after its versions, so that a listed update which still runs is noticed.
	info, err := s.idleAt(ctx, newest)
	if err != nil {
		return stream.History{}, err
	}

	h := stream.History{Tags: info.Tags}
	if environment := info.environment(); environment != "" {
		h.Gaps = append(h.Gaps, fmt.Sprintf("its config stays in the ESC environment %.200s: "+
			"write that to Pulumi.%s.yaml before the next update", environment, s.name.Stack))
	}
	if imported := newest.Program.Environment[history.EnvironmentsKey]; imported != "" && imported != "[]" {
		h.Notes = append(h.Notes,
			fmt.Sprintf("its last update took config from ESC, which stays there: %.200s", imported))
	}
	for _, v := range versions {
		h.Index = append(h.Index, stream.Mark{Key: v.Source.Key})
	}
	var lastSecrets stream.Secrets
	h.Read = func(ctx context.Context, index int) (entry stream.Entry, err error) {
		if index == len(versions)-1 {
			return s.readCurrent(ctx, newest, lastSecrets)
		}
		entry, err = s.read(ctx, "/export/"+strconv.Itoa(versions[index].Number), versions[index], lastSecrets)
		lastSecrets = entry.Secrets
		return entry, err
	}
	h.Reveal = func(ctx context.Context, ciphertexts []string) (stream.Secrets, error) {
		return s.service.Decrypt(ctx, s.name, ciphertexts)
	}
	return h, nil
}

// idleAt returns the stack, and fails if that has gone on from newest.
func (s source) idleAt(ctx context.Context, newest history.Version) (stackInfo, error) {
	info, err := call[stackInfo](ctx, s.service, http.MethodGet, pathOf(s.name), nil)
	if err != nil {
		return info, err
	}
	return info, info.checkIdle(newest)
}

// readCurrent takes the state that the CLI deploys from. The newest update may have saved none under its own number.
func (s source) readCurrent(ctx context.Context, newest history.Version, known stream.Secrets) (stream.Entry, error) {
	entry, err := s.read(ctx, "/export", newest, known)
	if err != nil {
		return entry, err
	}
	_, err = s.idleAt(ctx, newest)
	return entry, err
}

// read returns the entry of a version, with the state at a route. It does not ask again for the secrets in known.
func (s source) read(
	ctx context.Context, route string, version history.Version, known stream.Secrets,
) (stream.Entry, error) {
	entry := stream.Entry{Version: version}
	route = pathOf(s.name) + route
	text, err := s.service.Get(ctx, route)
	switch {
	case hasStatus(err, http.StatusForbidden, http.StatusInternalServerError):
		return entry, stream.Withheld(err)
	case hasStatus(err, http.StatusNotFound, http.StatusGone):
		entry.Problems = []string{err.Error()}
		return entry, nil
	case err != nil:
		return entry, err
	}
	state, err := pulumistate.Parse(text)
	if err != nil {
		entry.Problems = []string{fmt.Sprintf("%s: %v", route, err)}
		return entry, nil
	}
	entry.State = text
	entry.Secrets, err = s.secretsOf(ctx, state, version, known)
	return entry, err
}

// secretsOf returns nil for a state whose secrets the server holds no key to.
func (s source) secretsOf(
	ctx context.Context, state *pulumistate.State, version history.Version, known stream.Secrets,
) (stream.Secrets, error) {
	provider, usesService := state.SecretsService()
	if !usesService {
		return nil, nil
	}
	ciphertexts := stream.Ciphertexts(state, version.Program.Config)
	secrets := known.Only(ciphertexts)
	// A version from before a rename names the stack as it was called then.
	nameThen := stack.Name{Org: provider.Org, Project: provider.Project, Stack: provider.Stack}
	for _, keyOwner := range slices.Compact([]stack.Name{s.name, nameThen}) {
		opened, err := s.service.Decrypt(ctx, keyOwner, secrets.Lacking(ciphertexts))
		if err != nil {
			return nil, err
		}
		maps.Copy(secrets, opened)
	}
	return secrets, nil
}
