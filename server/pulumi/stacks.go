package pulumi

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/server/internal/web"
)

const stacksPerPage = 500

type stackIdentity struct {
	ID      string `json:"id"`
	Org     string `json:"orgName"`
	Project string `json:"projectName"`
	Stack   string `json:"stackName"`
}

func identityOf(row stack.Row) stackIdentity {
	return stackIdentity{row.ID.String(), row.Name.Org, row.Name.Project, row.Name.Stack}
}

type stackSummary struct {
	stackIdentity

	LastUpdate    *int64 `json:"lastUpdate,omitempty"`
	ResourceCount *int   `json:"resourceCount,omitempty"`
}

type stackList struct {
	Stacks []stackSummary `json:"stacks"`
	// Next must be absent on the last page: the CLI asks again for an empty one.
	Next string `json:"continuationToken,omitempty"`
}

func (a adapter) listStacks(x *web.Exchange) error {
	filter := inspect.Filter{
		Tool: stack.Pulumi, Org: x.Query("organization"), Project: x.Query("project"),
		Limit: stacksPerPage,
	}
	if tag := x.Query("tagName"); tag != "" {
		filter.Tags = stack.Tags{tag: x.Query("tagValue")}
	}
	if token := x.Query("continuationToken"); token != "" {
		after, err := stack.ParseName(token)
		if err != nil {
			return fault.Within(err, "continuationToken")
		}
		filter.After = after
	}
	page, err := a.Inspect.List(x.Context(), x.Caller, filter)
	if err != nil {
		return err
	}
	var list stackList
	if page.Next != nil {
		list.Next = page.Next.String()
	}
	for _, listed := range page.Stacks {
		list.Stacks = append(list.Stacks, summaryOf(listed))
	}
	return web.Reply(x, list)
}

func summaryOf(s lookup.Stack) stackSummary {
	summary := stackSummary{stackIdentity: identityOf(s.Row)}
	if s.Head.Number > 0 {
		summary.LastUpdate = new(s.Head.At.Unix())
		summary.ResourceCount = new(s.Head.Resources)
	}
	if s.Lock != nil {
		summary.LastUpdate = new(int64(0)) // The CLI shows this as "in progress".
	}
	return summary
}

func (a adapter) projectExists(x *web.Exchange) error {
	filter := inspect.Filter{Tool: stack.Pulumi, Org: x.Var("org"), Project: x.Var("project"), Limit: 1}
	page, err := a.Inspect.List(x.Context(), x.Caller, filter)
	if err == nil && len(page.Stacks) == 0 {
		return fault.NotFound.Errorf("the project has no stacks")
	}
	return err
}

type createStackRequest struct {
	Stack string        `json:"stackName"`
	Tags  stack.Tags    `json:"tags"`
	State rawjson.Value `json:"state"`
	Teams []string      `json:"teams"`
	// These ask for the stack's config to be kept in Pulumi ESC.
	Config      rawjson.Value `json:"config"`
	Environment bool          `json:"createManagedEnvironment"`
}

func (a adapter) createStack(x *web.Exchange) error {
	request, err := readLarge[createStackRequest](a, x, audit.CreateStack)
	if err != nil {
		return err
	}
	if len(request.Teams) > 0 {
		return fault.Invalid.Errorf("Statekeep has no teams: leave out --teams, and use `statekeep grant add --group`")
	}
	if request.Config != nil || request.Environment {
		return fault.Invalid.Errorf("Statekeep does not keep remote stack config: leave it in Pulumi.<stack>.yaml")
	}
	name := x.StackName()
	name.Stack = request.Stack
	created := stacks.NewStack{Name: name, Tags: request.Tags, State: request.State, Origin: x.Origin()}
	if err := a.Stacks.CreatePulumi(x.Context(), x.Caller, created); err != nil {
		return err
	}
	if name.Org == x.Caller.User {
		warn(x, fmt.Sprintf("This stack is in the org %q. Older CLIs choose that for a name without an org, and "+
			"newer ones choose %q: run `pulumi org set-default %[2]s` to make them agree.",
			name.Org, stack.DefaultOrg))
	}
	return web.Reply(x, struct{}{})
}

type stackDetails struct {
	stackIdentity

	// ActiveUpdate is what `pulumi cancel` cancels. If it is empty, the CLI says that the stack was never updated.
	ActiveUpdate     string            `json:"activeUpdate"`
	CurrentOperation *currentOperation `json:"currentOperation,omitempty"`
	Tags             stack.Tags        `json:"tags"`
	Version          int               `json:"version"`
}

type currentOperation struct {
	Kind    string `json:"kind"`
	Author  string `json:"author"`
	Started int64  `json:"started"`
}

func detailsOf(s lookup.Stack) stackDetails {
	details := stackDetails{stackIdentity: identityOf(s.Row), Tags: s.Tags, Version: s.Head.Number}
	switch {
	case s.Lock != nil:
		details.ActiveUpdate = s.Lock.ID
		details.CurrentOperation = &currentOperation{s.Lock.Operation, s.Lock.User, s.Lock.TakenAt.Unix()}
	case s.Head.Number > 0:
		details.ActiveUpdate = s.Head.ID.String()
	}
	return details
}

func (a adapter) getStack(x *web.Exchange) error {
	found, err := a.Inspect.FindForPulumi(x.Context(), x.Caller, x.StackName())
	if err != nil {
		return err
	}
	return web.Reply(x, detailsOf(found))
}

func (a adapter) deleteStack(x *web.Exchange) error {
	deletion := stacks.Deletion{Despite: stacks.Outputs}
	if x.Query("force") == "true" {
		deletion.Despite = stacks.CloudResources
	}
	_, err := a.Stacks.Delete(x.Context(), x.Caller, stackRef(x), deletion)
	if errors.Is(err, stacks.ErrHasResources) {
		// The CLI offers --force only after exactly this message.
		return fault.Invalid.Errorf("Bad Request: Stack still contains resources.")
	}
	return x.Done(err)
}

func (a adapter) renameStack(x *web.Exchange) error {
	request, err := web.Read[struct {
		Stack   string `json:"newName"`
		Project string `json:"newProject"`
	}](x, web.SmallLimit)
	if err != nil {
		return err
	}
	from := x.StackName()
	to := from
	to.Project = cmp.Or(request.Project, from.Project)
	to.Stack = cmp.Or(request.Stack, from.Stack)
	_, err = a.Stacks.Rename(x.Context(), x.Caller, stackRef(x), to, x.Origin())
	if err == nil {
		warn(x, fmt.Sprintf("Grants, standing rules and StackReferences go by name, and do not follow a rename. "+
			"`statekeep dependents %s` lists the stacks that still use the old one.", from))
	}
	return x.Done(err)
}

func (a adapter) setTags(x *web.Exchange) error {
	tags, err := web.Read[stack.Tags](x, web.SmallLimit)
	if err != nil {
		return err
	}
	return x.Done(a.Stacks.SetTags(x.Context(), x.Caller, stackRef(x), tags))
}
