package gitlab

import (
	"context"
	"errors"
	"fmt"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// The vendor's own queries have no pages and no authors.
const (
	pageSize      = 100
	pageFields    = `pageInfo { hasNextPage endCursor }`
	versionFields = `serial createdAt createdByUser { username }`
	stateFields   = `id name createdAt lockedAt deletedAt latestVersion { ` + versionFields + ` }`
)

type state struct {
	ID, Name                       string
	CreatedAt, LockedAt, DeletedAt time.Time
	// LatestVersion is nil for a state that has only ever been locked.
	LatestVersion *version
	Versions      connection[version]
}

type version struct {
	Serial        uint64
	CreatedAt     time.Time
	CreatedByUser struct{ Username string }
}

type connection[Node any] struct {
	PageInfo api.PageInfo
	Nodes    []Node
}

type project struct {
	TerraformStates connection[state]
	TerraformState  *state
}

// errUnknownField is the error for a query that is too new for the server.
var errUnknownField = errors.New("the server does not know a field")

// query returns the selected fields of a project.
func (c *Client) query(ctx context.Context, path, selection string) (project, error) {
	var answer struct {
		Data   struct{ Project *project }
		Errors []struct {
			Message    string
			Extensions struct{ Code string }
		}
	}
	text := fmt.Sprintf(`query { project(fullPath: %s) { %s } }`, quoted(path), selection)
	_, err := c.api.GraphQL.Do(api.GraphQLQuery{Query: text}, &answer, api.WithContext(ctx))
	switch {
	case err != nil:
		return project{}, err
	case len(answer.Errors) > 0 && answer.Errors[0].Extensions.Code == "undefinedField":
		return project{}, fmt.Errorf("%w: %s", errUnknownField, answer.Errors[0].Message)
	case len(answer.Errors) > 0:
		return project{}, errors.New(answer.Errors[0].Message)
	case answer.Data.Project == nil:
		return project{}, errForbidden
	}
	return *answer.Data.Project, nil
}

// quoted relies on GraphQL's strings being JSON's.
func quoted(text string) string { return string(rawjson.Encode(text)) }

// allPages calls read with the arguments of each page.
func allPages[Node any](read func(arguments string) (connection[Node], error)) ([]Node, error) {
	var all []Node
	for after := "null"; ; {
		page, err := read(fmt.Sprintf("first: %d, after: %s", pageSize, after))
		all = append(all, page.Nodes...)
		if err != nil || !page.PageInfo.HasNextPage {
			return all, err
		}
		after = quoted(page.PageInfo.EndCursor)
	}
}

func (c *Client) listStates(ctx context.Context, path string) ([]state, error) {
	return allPages(func(arguments string) (connection[state], error) {
		selection := fmt.Sprintf(`terraformStates(%s) { %s nodes { name deletedAt } }`, arguments, pageFields)
		found, err := c.query(ctx, path, selection)
		return found.TerraformStates, err
	})
}

func (c *Client) readState(ctx context.Context, path, name, selection string) (state, error) {
	found, err := c.query(ctx, path, fmt.Sprintf(`terraformState(name: %s) { %s }`, quoted(name), selection))
	if err != nil {
		return state{}, err
	}
	if found.TerraformState == nil {
		return state{}, errors.New("the state has just been removed there, or the token may no longer read it")
	}
	return *found.TerraformState, nil
}

func (c *Client) listVersions(ctx context.Context, path, name string) ([]version, error) {
	return allPages(func(arguments string) (connection[version], error) {
		selection := fmt.Sprintf(`versions(%s) { %s nodes { %s } }`, arguments, pageFields, versionFields)
		found, err := c.readState(ctx, path, name, selection)
		return found.Versions, err
	})
}
