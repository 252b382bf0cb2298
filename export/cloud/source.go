package cloud

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

const updatesPerPage = 100

func pathOf(name catalog.Name) string {
	return "/api/stacks/" + url.PathEscape(name.Org) + "/" + url.PathEscape(name.Project) + "/" + url.PathEscape(name.Stack)
}

type stackPage struct {
	Stacks            []struct{ OrgName, ProjectName, StackName string }
	ContinuationToken string
}

// Stacks returns every stack that the token may see. org, unless empty, takes the place of each one's own.
func (c *Client) Stacks(ctx context.Context, org string) (stacks []stream.Stack, _ error) {
	for query := ""; ; {
		page, err := call[stackPage](ctx, c, http.MethodGet, "/api/user/stacks"+query, nil)
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Stacks {
			s := &source{client: c, name: catalog.Name{Org: listed.OrgName, Project: listed.ProjectName, Stack: listed.StackName}}
			name := catalog.Name{Org: cmp.Or(org, s.name.Org), Project: s.name.Project, Stack: s.name.Stack}
			stacks = append(stacks, stream.Stack{Name: name, Tool: catalog.Pulumi, Place: c.url + "/" + s.name.String(), Open: s.open})
		}
		next := "?continuationToken=" + url.QueryEscape(page.ContinuationToken)
		if page.ContinuationToken == "" || next == query {
			return stacks, nil
		}
		query = next
	}
}

type source struct {
	client *Client
	name   catalog.Name
}

type updateInfo struct {
	Version            int
	Kind               history.Kind
	Result             history.Result
	StartTime, EndTime int64
	Message            string
	Environment        map[string]string
	Config             map[string]history.ConfigValue
	ResourceChanges    map[string]int
}

// update comes flat from some servers, and from Pulumi Cloud with its details in Info.
type update struct {
	updateInfo

	UpdateID    string
	Info        *updateInfo
	RequestedBy struct{ GithubLogin, Name string }
}

func (u update) version() history.Version {
	info := cmp.Or(u.Info, &u.updateInfo)
	return history.Version{
		Source: &history.Source{Key: cmp.Or(u.UpdateID, fmt.Sprintf("%d@%d", cmp.Or(u.Version, info.Version), info.StartTime))},
		Number: cmp.Or(u.Version, info.Version), Kind: info.Kind, Result: info.Result, Author: cmp.Or(u.RequestedBy.GithubLogin, u.RequestedBy.Name),
		StartedAt: time.Unix(info.StartTime, 0), EndedAt: time.Unix(max(info.StartTime, info.EndTime), 0), Changes: info.ResourceChanges,
		Program: history.Program{Message: info.Message, Environment: info.Environment, Config: info.Config},
	}
}

// versions stops at a page with nothing new, which also ends it on a server that ignores paging.
func (s *source) versions(ctx context.Context) ([]history.Version, error) {
	byNumber := map[int]history.Version{}
	for page := 1; ; page++ {
		path := fmt.Sprintf("%s/updates?output-type=service&pageSize=%d&page=%d", pathOf(s.name), updatesPerPage, page)
		answer, err := call[struct{ Updates []update }](ctx, s.client, http.MethodGet, path, nil)
		known := len(byNumber)
		for _, u := range answer.Updates {
			if v := u.version(); v.Number > 0 {
				byNumber[v.Number] = v
			}
		}
		if _, hasFirst := byNumber[1]; err != nil || hasFirst || len(byNumber) == known {
			return slices.SortedFunc(maps.Values(byNumber), func(a, b history.Version) int { return a.Number - b.Number }), err
		}
	}
}

type stackInfo struct {
	Tags             catalog.Tags
	Version          int
	CurrentOperation *struct{ Kind, Author string }
}

func (s *source) open(ctx context.Context) (h stream.History, _ error) {
	versions, err := s.versions(ctx)
	if err != nil {
		return h, err
	}
	// After the list, so that an update which is in that and still runs is noticed.
	info, err := call[stackInfo](ctx, s.client, http.MethodGet, pathOf(s.name), nil)
	if len(versions) == 0 {
		versions = []history.Version{stream.NewPulumiStack(pulumistate.Empty()).Version}
		versions[0].Source = &history.Source{Key: "new"}
	}
	switch newest, running := versions[len(versions)-1], info.CurrentOperation; {
	case err != nil:
		return h, err
	case running != nil:
		return h, fault.Conflict.Errorf("it is locked there, by %s's %s: wait for that", running.Author, running.Kind)
	case info.Version > newest.Number || newest.Result == "in-progress":
		return h, fault.Conflict.Errorf("it is at version %d there, which its history does not show as finished: try again", info.Version)
	}
	for _, v := range versions {
		h.Index = append(h.Index, stream.Mark{Key: v.Source.Key})
	}
	var last stream.Secrets
	h.Tags, h.Read = info.Tags, func(ctx context.Context, index int) (stream.Entry, error) {
		entry, err := s.read(ctx, versions[index], last)
		last = entry.Secrets
		return entry, err
	}
	h.Reveal = func(ctx context.Context, ciphertexts []string) (stream.Secrets, error) {
		return s.client.Decrypt(ctx, s.name, ciphertexts)
	}
	return h, nil
}

// read asks only for the secrets that are not among those known from the entry before.
func (s *source) read(ctx context.Context, version history.Version, known stream.Secrets) (stream.Entry, error) {
	entry, path := stream.Entry{Version: version}, pathOf(s.name)+"/export"
	if version.Number > 0 {
		path += fmt.Sprint("/", version.Number)
	}
	text, err := s.client.Get(ctx, path)
	failed := hasStatus(err, http.StatusInternalServerError)
	if failed && !s.client.AcceptLoss {
		return entry, fmt.Errorf("%w; try again, or if that version is damaged for good, add --accept-loss", err)
	}
	if failed || hasStatus(err, http.StatusNotFound, http.StatusGone) {
		entry.Problems = []string{err.Error()}
		return entry, nil
	} else if err != nil {
		return entry, err
	}
	state, err := pulumistate.Parse(text)
	if err != nil {
		entry.Problems = []string{fmt.Sprintf("%s: %v", path, err)}
		return entry, nil
	}
	service, usesService := state.SecretsService()
	if entry.State = text; !usesService {
		return entry, nil
	}
	all := stream.Ciphertexts(state, version.Program.Config)
	unknown := func() []string {
		return slices.DeleteFunc(slices.Clone(all), func(ciphertext string) bool { return entry.Secrets.Has(ciphertext) })
	}
	entry.Secrets = known.Only(all)
	// A version from before a rename names the stack as it was called then.
	for _, keeper := range slices.Compact([]catalog.Name{s.name, {Org: service.Org, Project: service.Project, Stack: service.Stack}}) {
		opened, err := s.client.Decrypt(ctx, keeper, unknown())
		if err != nil {
			return entry, err
		}
		maps.Copy(entry.Secrets, opened)
	}
	return entry, nil
}
