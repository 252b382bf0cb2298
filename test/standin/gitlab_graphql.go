package standin

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/graph-gophers/graphql-go"
)

const versionsField = `versions(first: Int, after: String): VersionConnection`

// schema has the fields of GitLab's that concern states, so that a real GraphQL server judges each query.
const schema = `
	scalar Time
	type Query { project(fullPath: ID!): Project }
	type Project {
		terraformStates(first: Int, after: String): StateConnection
		terraformState(name: String!): TerraformState
	}
	type PageInfo { hasNextPage: Boolean!, endCursor: String }
	type StateConnection { pageInfo: PageInfo!, nodes: [TerraformState!]! }
	type VersionConnection { pageInfo: PageInfo!, nodes: [TerraformStateVersion!]! }
	type TerraformState {
		id: ID!, name: String!, createdAt: Time!, lockedAt: Time, deletedAt: Time
		latestVersion: TerraformStateVersion
		` + versionsField + `
	}
	type TerraformStateVersion { serial: Int!, createdAt: Time!, createdByUser: User }
	type User { username: String! }`

func (g *GitLab) query(w http.ResponseWriter, r *http.Request) {
	var request struct{ Query string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	text := schema
	if g.IsOld {
		text = strings.Replace(schema, versionsField, "", 1)
	}
	answer := graphql.MustParseSchema(text, &rootNode{g}, graphql.UseFieldResolvers()).Exec(r.Context(), request.Query, "", nil)
	for _, failure := range answer.Errors {
		if strings.HasPrefix(failure.Rule, "FieldsOnCorrectType") {
			failure.Extensions = map[string]any{"code": "undefinedField"}
		}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

type pageArguments struct {
	First *int32
	After *string
}

type pageInfo struct {
	HasNextPage bool
	EndCursor   *string
}

type connection[Node any] struct {
	PageInfo pageInfo
	Nodes    []Node
}

func connectionOf[Node any](all []Node, arguments pageArguments) *connection[Node] {
	skip := 0
	if arguments.After != nil {
		skip, _ = strconv.Atoi(*arguments.After)
	}
	nodes, hasNext := pageOf(all, skip)
	return &connection[Node]{pageInfo{hasNext, new(strconv.Itoa(skip + pageSize))}, nodes}
}

type rootNode struct{ g *GitLab }

func (r *rootNode) Project(arguments struct{ FullPath graphql.ID }) *projectNode {
	project := r.g.project(string(arguments.FullPath))
	if project == nil {
		return nil
	}
	return &projectNode{project}
}

type projectNode struct{ project *Project }

func (p *projectNode) TerraformStates(arguments pageArguments) *connection[*stateNode] {
	var all []*stateNode
	for _, state := range p.project.States {
		if node := p.TerraformState(struct{ Name string }{state.Name}); node != nil {
			all = append(all, node)
		}
	}
	return connectionOf(all, arguments)
}

func (p *projectNode) TerraformState(arguments struct{ Name string }) *stateNode {
	state := p.project.state(arguments.Name)
	if state == nil {
		return nil
	}
	created := graphql.Time{Time: time.Unix(1_600_000_000, 0)}
	node := &stateNode{ID: graphql.ID("gid://gitlab/" + p.project.Path + "/" + state.Name), Name: state.Name, CreatedAt: created}
	if state.Locked {
		node.LockedAt = &created
	}
	if state.Deleted {
		node.DeletedAt = &created
	}
	for _, v := range slices.Backward(state.Versions) {
		serial := int32(v.Serial) //nolint:gosec // a test's small number
		node.newestFirst = append(node.newestFirst, &versionNode{serial, graphql.Time{Time: v.At}, &userNode{v.Author}})
	}
	if len(node.newestFirst) > 0 {
		node.LatestVersion = node.newestFirst[0]
	}
	return node
}

type stateNode struct {
	ID                  graphql.ID
	Name                string
	CreatedAt           graphql.Time
	LockedAt, DeletedAt *graphql.Time
	LatestVersion       *versionNode

	newestFirst []*versionNode
}

func (s *stateNode) Versions(arguments pageArguments) *connection[*versionNode] {
	return connectionOf(s.newestFirst, arguments)
}

type versionNode struct {
	Serial        int32
	CreatedAt     graphql.Time
	CreatedByUser *userNode
}

type userNode struct{ Username string }
