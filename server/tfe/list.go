package tfe

import (
	"errors"
	"fmt"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

// A filter is what a backend block selects its workspaces by.
type filter struct {
	inName, project string
	tags            stack.Tags
}

func readFilter(x *web.Exchange) (f filter, err error) {
	f = filter{inName: x.Query("search[name]"), tags: stack.Tags{}}
	for _, name := range queryList(x, "search[tags]") {
		f.tags[name] = ""
	}
	query := x.Request.URL.Query()
	for i := 0; query.Has(taggedParameter(i, "key")); i++ {
		f.tags[query.Get(taggedParameter(i, "key"))] = query.Get(taggedParameter(i, "value"))
	}
	if id := x.Query("filter[project][id]"); id != "" {
		f.project, err = decodeID(projectPrefix, id)
	}
	return f, err
}

func taggedParameter(index int, part string) string {
	return fmt.Sprintf("filter[tagged][%d][%s]", index, part)
}

func queryList(x *web.Exchange, name string) []string {
	return strings.FieldsFunc(x.Query(name), func(r rune) bool { return r == ',' })
}

// nameOf returns the one of a stack's workspace names that the filter is written for.
func (f filter) nameOf(name stack.Name) string {
	if strings.HasPrefix(f.inName, stack.WorkspaceProject+".") {
		return name.FullWorkspace()
	}
	return name.Workspace()
}

func (f filter) matches(row stack.Row) bool {
	inProject := f.project == "" || row.InWorkspaceProject(f.project)
	return inProject && strings.Contains(f.nameOf(row.Name), f.inName) && len(row.Tags.Lacking(f.tags)) == 0
}

func (a adapter) list(x *web.Exchange) error {
	wanted, err := readFilter(x)
	if err != nil {
		return err
	}
	all, err := a.Inspect.Workspaces(x.Context(), x.Caller, x.Var("org"))
	if err != nil {
		return err
	}
	var matching []workspace
	for _, found := range all {
		if wanted.matches(found.Row) {
			matching = append(matching, describe(found, tfrun.Handle{Stack: found.Name}, wanted.nameOf(found.Name)))
		}
	}
	if len(matching) == 0 && wanted.inName != "" {
		return a.replyNoneWithPrefix(x, wanted.inName)
	}
	return replyList(x, matching)
}

// replyNoneWithPrefix cannot simply refuse Terraform, whose version 1.15 takes a failed list by prefix for an empty
// one. So Terraform is shown one workspace, and meets the refusal when it reads that.
func (a adapter) replyNoneWithPrefix(x *web.Exchange, prefix string) error {
	err := a.Inspect.CheckMayHaveNoWorkspace(x.Context(), x.Caller, x.Var("org"), prefix)
	isRefusal := errors.Is(err, fault.Forbidden) || errors.Is(err, fault.Restricted)
	isTerraform := x.Request.Header.Get(programHeader) != "" && !strings.HasPrefix(x.Request.UserAgent(), "OpenTofu")
	switch {
	case err == nil:
		return replyList[workspace](x, nil)
	case isRefusal && isTerraform:
		name := prefix + "cannot-be-listed"
		return replyList(x, []workspace{describe(lookup.Stack{}, tfrun.Handle{Stack: stackOf(x, name)}, name)})
	}
	return err
}

type projectAttributes struct {
	Name string `json:"name"`
}

// findProjects finds every project that is asked for. Told that one is not there, a client would list the workspaces
// of all projects.
func findProjects(x *web.Exchange) error {
	name := x.Query("filter[names]")
	if name == "" {
		return fault.Invalid.Errorf("projects here need no creating and have no list: ask for one with filter[names]")
	}
	project := resource[projectAttributes]{Type: "projects", ID: encodeID(projectPrefix, name)}
	project.Attributes.Name = name
	return replyList(x, []resource[projectAttributes]{project})
}
