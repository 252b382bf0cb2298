package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/statekeep/statekeep/export/internal/cloud"
	"github.com/statekeep/statekeep/export/internal/diy"
	"github.com/statekeep/statekeep/export/internal/gitlab"
	"github.com/statekeep/statekeep/export/internal/hcp"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tffiles"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Kind is a kind of server that stacks can be adopted from.
type Kind string

// TFE is also HCP Terraform.
const (
	Pulumi Kind = "pulumi"
	TFE    Kind = "tfe"
	GitLab Kind = "gitlab"
)

// kindOf goes by the vendors' own hosts.
func kindOf(address string) Kind {
	parsed, err := url.Parse(address)
	switch {
	case err != nil:
		return Pulumi // Its client will say what is wrong.
	case strings.HasSuffix(parsed.Hostname(), ".terraform.io"):
		return TFE
	case parsed.Hostname() == "gitlab.com":
		return GitLab
	}
	return Pulumi
}

// A finder is another backend that is open.
type finder interface {
	io.Closer
	// Find returns the stacks. org, unless empty, is the one that they get.
	Find(ctx context.Context, org string) (stream.Found, error)
}

// A backend is another one that is open, with its stacks.
type backend struct {
	io.Closer
	stream.Found
}

func openBackend(ctx context.Context, settings Settings) (backend, error) {
	opened, err := findIn(ctx, settings)
	isGuess := isServer(settings.Source) && settings.Kind == "" && kindOf(settings.Source) == Pulumi
	if err != nil && isGuess {
		return backend{}, fmt.Errorf("%w; if that server is not Pulumi's, add --from tfe or --from gitlab", err)
	}
	return opened, err
}

func isServer(source string) bool {
	return strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://")
}

func findIn(ctx context.Context, settings Settings) (backend, error) {
	opened, err := openFinder(ctx, settings)
	if err != nil {
		return backend{}, err
	}
	found, err := opened.Find(ctx, settings.Org)
	if err != nil {
		return backend{}, errors.Join(err, opened.Close())
	}
	return backend{Closer: opened, Found: found}, nil
}

func openFinder(ctx context.Context, settings Settings) (finder, error) {
	source := settings.Source
	if !isServer(source) {
		if settings.Kind != "" {
			return nil, fault.Invalid.Errorf("--from is for a server, whose URL starts with https://")
		}
		files, err := tree.Open(ctx, source)
		return filesFinder{files, settings}, err
	}
	kind := cmp.Or(settings.Kind, kindOf(source))
	if kind == Pulumi {
		source = cloud.APIOf(source)
	}
	token, err := settings.Token(kind, source)
	if err != nil {
		return nil, err
	}
	switch kind {
	case TFE:
		return hcp.Connect(source, token)
	case GitLab:
		return gitlab.New(source, token)
	default:
		return cloud.New(source, token)
	}
}

type filesFinder struct {
	tree.Tree
	settings Settings
}

// Find returns the stacks of a DIY backend, or if there are none, the Terraform states.
func (f filesFinder) Find(ctx context.Context, org string) (stream.Found, error) {
	if !f.settings.Terraform {
		stacks, err := diy.Stacks(ctx, f.Tree, cmp.Or(org, stack.DefaultOrg))
		if err != nil || len(stacks) > 0 {
			return stream.Found{Stacks: stacks, Notes: []string{"This is a Pulumi backend. Any Terraform states " +
				"beside it need --terraform, and backends in its subfolders a run each."}}, err
		}
	}
	return tffiles.Find(ctx, f.Tree, org, f.settings.WorkspacePrefixes)
}
