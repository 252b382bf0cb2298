package change

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
)

// record returns the record of the effects, and what applying it can take as known. was is nil for a new stack.
func (c *Committer) record(
	ctx context.Context, q catalog.Querier, e *effects, was *record.Stack,
) (record.Record, record.Known, error) {
	changed := &record.Stack{Row: e.after.Row, Lock: e.after.Lock, Forgotten: slices.Clone(e.Forget), Purged: e.Purge}
	if was != nil && !e.Purge { // A purge destroys the keys, so its record must not keep them.
		changed.Keys = was.Keys
	}
	if e.Keys != nil {
		changed.Keys = slices.Concat(changed.Keys, c.ring.Wrap(e.Keys))
	}
	for _, version := range e.versions {
		changed.Versions = append(changed.Versions, version.Metadata)
	}
	if e.amended != nil {
		changed.Amended = &e.amended.Metadata
	}
	if e.Retention != nil {
		for _, outdated := range e.Retention.Outdated {
			changed.Dropped = append(changed.Dropped, outdated.ID)
		}
		// A version has the ID of the update that made it.
		changed.Forgotten = append(changed.Forgotten, changed.Dropped...)
	}
	if e.Update != nil {
		changed.Updates = []journal.Edit{*e.Update}
	}
	// Whoever deletes a stack names its lock, and need not be the run that holds that.
	if e.EndLock == Broken || (e.EndLock == Released && e.after.Deleted()) {
		changed.Broken = e.before.Lock
	}

	events := make([]webhook.Event, len(e.events))
	for i, event := range e.events {
		events[i] = event.About(e.after.Row)
	}
	deliveries, err := webhook.DeliveriesOf(ctx, q, e.now, events...)
	r := record.Record{Stack: changed, Store: e.tombstones(), Audit: e.entries, Deliveries: deliveries}
	return r, record.Known{Was: was, Added: e.versions, Amended: e.amended}, err
}

// tombstones returns what the change does to the addresses that must not read as empty, or nil.
func (e *effects) tombstones() *record.Store {
	row := e.after.Row
	switch {
	case e.Revives:
		return &record.Store{Tombstones: registry.TombstoneEdit{Removed: []string{row.Name.String()}}}
	case e.Purge && row.Tool == stack.Terraform && row.Head.MayHaveResources():
		addresses := append([]string{row.Name.String()}, row.FormerNames...)
		return &record.Store{Tombstones: registry.TombstoneEdit{Added: addresses}}
	}
	return nil
}
