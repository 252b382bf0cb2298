package tfe

import (
	"maps"
	"net/http"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

// programHeader has the version of Terraform or OpenTofu. Scripts and the tfe provider do not send it.
const programHeader = "Terraform-Version"

type workspaceAttributes struct {
	Name     string   `json:"name"`
	Locked   bool     `json:"locked"`
	TagNames []string `json:"tag-names,omitempty"`
	// These three keep runs on the client, and spare it a check of its version.
	Operations       bool   `json:"operations"`
	ExecutionMode    string `json:"execution-mode"`
	TerraformVersion string `json:"terraform-version"`
	// The clients crash on a workspace without permissions. The use cases decide, whatever these say.
	Permissions struct {
		CanForceDelete bool `json:"can-force-delete"`
	} `json:"permissions"`
}

type workspace = resource[workspaceAttributes]

// workspaceOf describes a workspace by its handle alone.
func workspaceOf(h tfrun.Handle) workspace {
	attributes := workspaceAttributes{Name: h.Stack.Workspace(), ExecutionMode: "local", TerraformVersion: "latest"}
	attributes.Permissions.CanForceDelete = true
	return workspace{Type: "workspaces", ID: workspaceID(h), Attributes: attributes}
}

// describe takes the name that the client knows, since a stack in the project "default" has two.
func describe(found lookup.Stack, h tfrun.Handle, name string) workspace {
	described := workspaceOf(h)
	described.Attributes.Name = name
	described.Attributes.Locked = found.Lock != nil
	described.Attributes.TagNames = slices.Sorted(maps.Keys(found.Tags))
	return described
}

func stackOf(x *web.Exchange, workspace string) stack.Name {
	return stack.NameOfWorkspace(x.Var("org"), workspace)
}

// open looks a workspace up. A program that is no run may store the ID, and so gets one that stays the same.
func (a adapter) open(x *web.Exchange, name string) (workspace, error) {
	found, handle, err := a.Runs.Open(x.Context(), x.Caller, stackOf(x, name))
	if err != nil {
		return workspace{}, err
	}
	if x.Request.Header.Get(programHeader) == "" {
		handle = tfrun.Handle{Stack: handle.Stack}
	}
	return describe(found, handle, name), nil
}

func (a adapter) readByName(x *web.Exchange) error {
	found, err := a.open(x, x.Var("workspace"))
	if err != nil {
		return absent(err)
	}
	if slices.Contains(queryList(x, "include"), "outputs") {
		return a.replyWithOutputs(x, found, stackOf(x, x.Var("workspace")))
	}
	return reply(x, http.StatusOK, found)
}

type creation struct {
	Attributes struct {
		Name string `json:"name"`
	} `json:"attributes"`
	Relationships struct {
		Project     document[resource[struct{}]] `json:"project"`
		Tags        document[[]tag]              `json:"tags"`
		TagBindings document[[]tag]              `json:"tag-bindings"`
	} `json:"relationships"`
}

func (c creation) tags() (stack.Tags, error) {
	tags := tagsOf(slices.Concat(c.Relationships.Tags.Data, c.Relationships.TagBindings.Data))
	id := c.Relationships.Project.Data.ID
	if id == "" {
		return tags, nil
	}
	project, err := decodeID(projectPrefix, id)
	return tags.With(stack.Tags{stack.ProjectTag: project}), err
}

// create succeeds for a workspace that is there already, since the clients repeat a request whose answer was lost.
func (a adapter) create(x *web.Exchange) error {
	request, err := readData[creation](x, web.SmallLimit)
	if err != nil {
		return err
	}
	tags, err := request.tags()
	if err != nil {
		return err
	}
	name := request.Attributes.Name
	if _, err := a.Stacks.CreateTerraform(x.Context(), x.Caller, stackOf(x, name), tags); err != nil {
		return err
	}
	created, err := a.open(x, name)
	if err != nil {
		return err
	}
	return reply(x, http.StatusCreated, created)
}

// update ignores the version of Terraform that a client sets after a create, and refuses all else.
func (a adapter) update(x *web.Exchange, h tfrun.Handle) error {
	found, _, err := a.Runs.Open(x.Context(), x.Caller, h.Stack)
	if err != nil {
		return err
	}
	request, err := readData[resource[rawjson.Kept[struct{}]]](x, web.SmallLimit)
	if err != nil {
		return err
	}
	if !rawjson.Members(request.Attributes.Text).Set("terraform-version", nil).Empty() {
		return fault.Invalid.Errorf("a workspace here has no settings, and this API cannot rename one")
	}
	return reply(x, http.StatusOK, describe(found, h, h.Stack.Workspace()))
}

// delete may answer 404, which the clients take for success, only where there has never been such a stack.
func (a adapter) delete(deletion stacks.Deletion) func(*web.Exchange) error {
	return func(x *web.Exchange) error {
		_, err := a.Stacks.Delete(x.Context(), x.Caller, lookup.Terraform(stackOf(x, x.Var("workspace"))), deletion)
		return x.Done(absent(err))
	}
}
