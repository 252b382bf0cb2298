package api

import (
	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/export/historyfile"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/undo"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) export(x *web.Exchange) error {
	if x.Query("version") != "" && x.Query("refused") != "" {
		return fault.Invalid.Errorf("give either version or refused, not both")
	}
	version, err := web.OptionalVersion(x.Query("version"))
	if err != nil {
		return err
	}
	refused, err := web.OptionalID(x.Query("refused"))
	if err != nil {
		return err
	}
	which := inspect.Which{Version: version, Refused: refused}
	state, err := a.Inspect.Export(x.Context(), x.Caller, lookup.Either(x.StackName()), which, x.Origin())
	if err != nil {
		return err
	}
	return x.Send(state)
}

func (a adapter) importFile(x *web.Exchange) error {
	body := func() ([]byte, error) {
		text, err := x.File(a.StateLimit())
		if historyfile.Is(text) {
			return nil, fault.Invalid.Errorf("this is a whole history, and not one state: import it with --history")
		}
		return text, err
	}
	committed, err := a.Undo.ImportFile(x.Context(), x.Caller, x.StackName(), body, x.Origin())
	if err != nil {
		return err
	}
	return web.Reply(x, committedOf(committed))
}

func (a adapter) planRollback(x *web.Exchange) error {
	to, err := web.ParseVersion(x.Query("to"))
	if err != nil {
		return err
	}
	onlyMissing, err := x.QueryFlag("onlyMissing")
	if err != nil {
		return err
	}
	rollback := undo.Rollback{To: to, OnlyMissing: onlyMissing, Origin: x.Origin()}
	plan, err := a.Undo.PlanRollback(x.Context(), x.Caller, x.StackName(), rollback)
	if err != nil {
		return err
	}
	return web.Reply(x, client.RollbackPlan{
		Stack:       stackOf(plan.Stack),
		Head:        plan.Stack.Head.ID.String(),
		To:          to,
		OnlyMissing: onlyMissing,
		Diff:        diffOf(plan.Diff),
		Unmanaged:   convert(plan.Orphans, orphanOf),
		Warnings:    plan.AllWarnings(),
		Displaced:   plan.Displaced,
		Needless:    plan.Needless,
		LiftsHold:   plan.LiftsHold,
	})
}

func (a adapter) rollback(x *web.Exchange) error {
	request, err := web.Read[client.RollbackRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	head, err := web.OptionalID(request.Head)
	if err != nil || head == uuid.Nil {
		return fault.Invalid.Errorf(`"head" must be that of the rollback's plan, and %.50q is not an ID`, request.Head)
	}
	rollback := undo.Rollback{To: request.To, OnlyMissing: request.OnlyMissing, Origin: x.Origin()}
	committed, err := a.Undo.Rollback(x.Context(), x.Caller, x.StackName(), rollback, head, request.Reason)
	if err != nil {
		return err
	}
	return web.Reply(x, committedOf(committed))
}

func orphanOf(o checkpoint.Orphan) client.Unmanaged {
	return client.Unmanaged{Address: o.Address, Type: o.Type, ID: o.ID, Successor: o.Successor, Place: o.Place}
}

func committedOf(c undo.Committed) client.Committed {
	return client.Committed{Stack: stackOf(c.Stack), Version: versionOf(c.Version)}
}
