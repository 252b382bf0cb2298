// Package gitlab reads the Terraform states that GitLab keeps for its projects.
package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/statekeep/statekeep/export/internal/remote"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Client talks to one server, at the pace that the server asks for.
type Client struct {
	url string
	// scope is the path of a group or a project, or empty for all of the token's projects.
	scope string
	api   *api.Client
	http  *http.Client
}

// New takes the URL of the server, of a group or of a project. It does not contact the server.
func New(address, token string) (*Client, error) {
	parsed, err := remote.ParseURL(address, "https://gitlab.com/acme/infra", "GITLAB_TOKEN")
	if err != nil {
		return nil, err
	}
	c := &Client{url: parsed.Scheme + "://" + parsed.Host, http: remote.NewClient()}
	page, _, _ := strings.Cut(parsed.Path, "/-/") // A browser shows a project's states at …/-/terraform.
	c.scope = strings.Trim(page, "/")
	c.api, err = api.NewClient(token, api.WithBaseURL(c.url), api.WithHTTPClient(c.http), api.WithoutRetries())
	return c, err
}

// Close drops idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Find returns every state of every project. org, unless empty, is that of all.
func (c *Client) Find(ctx context.Context, org string) (stream.Found, error) {
	var found stream.Found
	projects, err := c.projects(ctx)
	if err != nil {
		return found, fmt.Errorf("listing the projects of %s/%s: %w", c.url, c.scope, err)
	}
	for _, project := range projects {
		path := project.PathWithNamespace
		states, err := c.statesOf(ctx, path)
		if errors.Is(err, errForbidden) {
			found.Gaps = append(found.Gaps, fmt.Sprintf("%s: %v", path, err))
			continue
		}
		if err != nil {
			return found, fmt.Errorf("listing the states of %s: %w", path, err)
		}
		for _, listed := range states {
			key := path + "/" + listed.Name
			if !listed.DeletedAt.IsZero() {
				found.Notes = append(found.Notes, key+" has been deleted there, and is left out.")
				continue
			}
			found.Stacks = append(found.Stacks, stream.Stack{
				Name: stack.Name{
					Org: cmp.Or(org, stack.DefaultOrg), Project: stack.Fitted(path), Stack: stack.Fitted(listed.Name),
				},
				Tool: stack.Terraform, Place: c.url + "/" + key, Key: key,
				Open: source{client: c, project: path, name: listed.Name}.open,
			})
		}
	}
	return found, nil
}

// projects includes those that are archived.
func (c *Client) projects(ctx context.Context) ([]*api.Project, error) {
	inContext := api.WithContext(ctx)
	page := api.ListOptions{PerPage: pageSize}
	if c.scope == "" {
		options := &api.ListProjectsOptions{
			ListOptions: page, Membership: new(true), Simple: new(true), OrderBy: new("id"),
		}
		return api.ScanAndCollect(func(next api.PaginationOptionFunc) ([]*api.Project, *api.Response, error) {
			return c.api.Projects.ListProjects(options, next, inContext)
		})
	}
	project, _, err := c.api.Projects.GetProject(c.scope, nil, inContext)
	if !errors.Is(err, api.ErrNotFound) {
		return []*api.Project{project}, err
	}
	options := &api.ListGroupProjectsOptions{
		ListOptions: page, IncludeSubGroups: new(true), WithShared: new(false), Simple: new(true), OrderBy: new("id"),
	}
	return api.ScanAndCollect(func(next api.PaginationOptionFunc) ([]*api.Project, *api.Response, error) {
		return c.api.Groups.ListGroupProjects(c.scope, options, next, inContext)
	})
}

var errForbidden = errors.New("the token may not read its Terraform states: that takes the role Developer, " +
	"and the project's feature Infrastructure")

// statesOf fails with errForbidden where the list is empty only for lack of rights.
func (c *Client) statesOf(ctx context.Context, project string) ([]state, error) {
	states, err := c.listStates(ctx, project)
	if err != nil || len(states) > 0 {
		return states, err
	}
	// The route for a version checks the rights before it looks for the state.
	_, status, err := c.download(ctx, project, "statekeep-probe", 0)
	switch status {
	case http.StatusForbidden:
		return nil, errForbidden
	case http.StatusNotFound:
		return nil, nil
	}
	return nil, err
}

// download also returns the answer's status, or 0 if there was no answer.
func (c *Client) download(ctx context.Context, project, name string, serial uint64) ([]byte, int, error) {
	body, response, err := c.api.TerraformStates.Download(project, name, serial, api.WithContext(ctx))
	if response == nil {
		return nil, 0, err
	}
	if err != nil {
		return nil, response.StatusCode, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	return text, response.StatusCode, err
}
