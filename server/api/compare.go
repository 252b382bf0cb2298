package api

import (
	"encoding/json"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) diff(x *web.Exchange) error {
	if x.Query("from") == "" {
		return fault.Invalid.Errorf("say which version to compare from")
	}
	from, err := x.QueryNumber("from")
	if err != nil {
		return err
	}
	to, err := web.OptionalVersion(x.Query("to"))
	if err != nil {
		return err
	}
	comparison, err := a.Inspect.Compare(x.Context(), x.Caller, x.StackName(), from, to)
	if err != nil {
		return err
	}
	diff := diffOf(comparison.Diff)
	return web.Reply(x, client.Comparison{
		From:      comparison.From,
		To:        comparison.To,
		Resources: diff.Resources,
		Outputs:   diff.Outputs,
		Opaque:    diff.Opaque,
	})
}

func (a adapter) blame(x *web.Exchange) error {
	from, err := web.OptionalVersion(x.Query("from"))
	if err != nil {
		return err
	}
	trail := checkpoint.Trail{Text: x.Query("resource"), FormerAddresses: x.Request.URL.Query()["formerAddress"]}
	page, err := a.Inspect.Blame(x.Context(), x.Caller, x.StackName(), trail, from)
	if err != nil {
		return err
	}
	return web.Reply(x, client.Blame{
		Entries:         convert(page.Entries, blameEntryOf),
		Next:            page.Next,
		FormerAddresses: page.Trail.FormerAddresses,
		Newest:          page.Newest,
	})
}

func blameEntryOf(e inspect.BlameEntry) client.BlameEntry {
	return client.BlameEntry{
		Version:    versionOf(e.Version),
		Since:      e.Since,
		Changes:    convert(e.Changes, resourceChangeOf),
		Unreadable: e.Unreadable,
	}
}

func diffOf(diff checkpoint.Diff) client.Diff {
	return client.Diff{
		Resources: convert(diff.Resources, resourceChangeOf),
		Outputs:   convert(diff.Outputs, propertyChangeOf),
		Opaque:    diff.Opaque,
	}
}

func resourceChangeOf(c checkpoint.ResourceChange) client.ResourceChange {
	return client.ResourceChange{
		Address:       c.Address,
		Type:          c.Type,
		ID:            c.ID,
		OldCopy:       c.IsOldCopy,
		Action:        string(c.Action),
		FormerAddress: c.FormerAddress,
		FormerID:      c.FormerID,
		Properties:    convert(c.Properties, propertyChangeOf),
	}
}

func propertyChangeOf(c checkpoint.PropertyChange) client.PropertyChange {
	return client.PropertyChange{
		Path:   c.Path,
		Before: json.RawMessage(c.Before),
		After:  json.RawMessage(c.After),
		Note:   string(c.Note),
	}
}
