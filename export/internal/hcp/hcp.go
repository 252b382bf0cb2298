// Package hcp reads workspaces from HCP Terraform or Terraform Enterprise.
//
// These servers answer a refusal with 404, so that status never counts as "there is no state" here.
package hcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hashicorp/go-tfe"

	"github.com/statekeep/statekeep/export/internal/remote"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/stack"
)

const pageSize = 100

// A Client talks to one server, at the pace that the server asks for.
type Client struct {
	url string
	// org is empty if the URL names none.
	org  string
	api  *tfe.Client
	http *http.Client
}

// Connect takes the server's URL, or an organization's as a browser shows it.
func Connect(address, token string) (*Client, error) {
	parsed, err := remote.ParseURL(address, "https://app.terraform.io/app/acme", "TFE_TOKEN")
	if err != nil {
		return nil, err
	}
	c := &Client{url: parsed.Scheme + "://" + parsed.Host, http: remote.NewClient()}
	c.org, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(parsed.Path, "/"), "app/"), "/")
	c.api, err = tfe.NewClient(&tfe.Config{Address: c.url, Token: token, HTTPClient: c.http})
	return c, err
}

// Close drops idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Find returns every workspace that the token may see. org, unless empty, takes the place of each one's own.
func (c *Client) Find(ctx context.Context, org string) (stream.Found, error) {
	var found stream.Found
	orgs, err := c.orgs(ctx)
	if err != nil {
		return found, fmt.Errorf("listing the organizations of %s: %w", c.url, err)
	}
	for _, there := range orgs {
		stacks, err := c.workspacesOf(ctx, there, cmp.Or(org, there))
		if errors.Is(err, tfe.ErrResourceNotFound) && c.org == "" {
			found.Gaps = append(found.Gaps, fmt.Sprintf("the token may not list the workspaces of %s", there))
			continue
		}
		if err != nil {
			return found, fmt.Errorf("listing the workspaces of %s: %w", there, err)
		}
		found.Stacks = append(found.Stacks, stacks...)
		found.Notes = append(found.Notes, fmt.Sprintf(
			"The token sees %d of the workspaces of %s. Only an owner's token is sure to see all.", len(stacks), there))
	}
	found.Notes = append(found.Notes, "Variables, run settings and run logs stay behind. Runs here are local.")
	return found, nil
}

func (c *Client) orgs(ctx context.Context) ([]string, error) {
	if c.org != "" {
		return []string{c.org}, nil
	}
	var names []string
	err := eachPage(func(page tfe.ListOptions) (*tfe.Pagination, error) {
		list, err := c.api.Organizations.List(ctx, &tfe.OrganizationListOptions{ListOptions: page})
		if err != nil {
			return nil, err
		}
		for _, org := range list.Items {
			names = append(names, org.Name)
		}
		return list.Pagination, nil
	})
	return names, err
}

func (c *Client) workspacesOf(ctx context.Context, there, here string) ([]stream.Stack, error) {
	projects, err := c.projectsOf(ctx, there)
	if err != nil {
		return nil, err
	}
	var stacks []stream.Stack
	seen := map[string]bool{}
	err = eachPage(func(page tfe.ListOptions) (*tfe.Pagination, error) {
		list, err := c.api.Workspaces.List(ctx, there, &tfe.WorkspaceListOptions{ListOptions: page, Sort: "name"})
		if err != nil {
			return nil, err
		}
		for _, listed := range list.Items {
			if seen[listed.ID] {
				continue // A new workspace has shifted the pages.
			}
			seen[listed.ID] = true
			key := there + "/" + listed.Name
			stacks = append(stacks, stream.Stack{
				Name: stack.NameOfWorkspace(here, listed.Name), Tool: stack.Terraform,
				Place: c.url + "/" + key, Key: key, Workspace: stream.Workspace{Name: listed.Name, IsHosted: true},
				Open: workspace{client: c, org: there, id: listed.ID, projects: projects}.open,
			})
		}
		return list.Pagination, nil
	})
	return stacks, err
}

// projectsOf returns the names of an organization's projects by their IDs. Older servers have none.
func (c *Client) projectsOf(ctx context.Context, org string) (map[string]string, error) {
	names := map[string]string{}
	err := eachPage(func(page tfe.ListOptions) (*tfe.Pagination, error) {
		list, err := c.api.Projects.List(ctx, org, &tfe.ProjectListOptions{ListOptions: page})
		if err != nil {
			return nil, err
		}
		for _, project := range list.Items {
			names[project.ID] = project.Name
		}
		return list.Pagination, nil
	})
	if errors.Is(err, tfe.ErrResourceNotFound) {
		return names, nil
	}
	return names, err
}

func eachPage(read func(tfe.ListOptions) (*tfe.Pagination, error)) error {
	for number := 1; ; number++ {
		page, err := read(tfe.ListOptions{PageNumber: number, PageSize: pageSize})
		if err != nil || page == nil || page.NextPage == 0 {
			return err
		}
	}
}
