package api

import (
	"cmp"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) createStack(x *web.Exchange) error {
	tool := cmp.Or(stack.Tool(x.Query("tool")), stack.Terraform)
	created, err := a.Stacks.Declare(x.Context(), x.Caller, x.StackName(), tool)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(created))
}

func (a adapter) renameStack(x *web.Exchange) error {
	request, err := web.Read[client.RenameRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	to, err := stack.ParseName(request.To)
	if err != nil {
		return err
	}
	var renamed lookup.Stack
	if request.DryRun {
		renamed, err = a.Stacks.CheckRename(x.Context(), x.Caller, lookup.Either(x.StackName()), to)
	} else {
		renamed, err = a.Stacks.Rename(x.Context(), x.Caller, lookup.Either(x.StackName()), to, x.Origin())
	}
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(renamed))
}

func (a adapter) deleteStack(x *web.Exchange) error {
	force, err := x.QueryFlag("force")
	if err != nil {
		return err
	}
	dryRun, err := x.QueryFlag("dryRun")
	if err != nil {
		return err
	}
	deleting := a.Stacks.Delete
	if dryRun {
		deleting = a.Stacks.CheckDelete
	}
	deleted, err := deleting(x.Context(), x.Caller, lookup.Either(x.StackName()), stacks.DeletionOf(force))
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(deleted))
}

func (a adapter) undelete(x *web.Exchange) error {
	request, err := web.Read[client.DeletedRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	id, err := web.OptionalID(request.ID)
	if err != nil {
		return err
	}
	as := x.StackName()
	if request.As != "" {
		as, err = stack.ParseName(request.As)
		if err != nil {
			return err
		}
	}
	undeleted, err := a.Stacks.Undelete(x.Context(), x.Caller, stacks.DeletedRef{Name: x.StackName(), ID: id}, as)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(undeleted))
}

func (a adapter) purge(x *web.Exchange) error {
	request, err := web.Read[client.DeletedRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	id, err := web.OptionalID(request.ID)
	if err != nil {
		return err
	}
	purged, err := a.Stacks.Purge(x.Context(), x.Caller, stacks.DeletedRef{Name: x.StackName(), ID: id})
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(purged))
}
