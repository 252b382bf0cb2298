package sealed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// A Job is one restore or migration into a store.
type Job struct {
	export.Options

	From stream.Sealed
	To   export.Destination
	// Action is [audit.Restore] or [audit.Migrate].
	Action audit.Action
	// Origin describes the job in words that tell it from any other. The store keeps them.
	Origin string
	// Doubt, unless zero, holds each stack that arrives. A new store also suspends the tokens and trust rules that it
	// takes over, and without a pattern doubts every name.
	Doubt stack.Doubt
}

// A Target is the open destination of a job.
type Target struct {
	Job

	// Store is nil in a dry run into a place that has no store yet.
	Store *store.Store
	// Transfer gives the store its contents. It is this job, or for a store in use an earlier one or none.
	Transfer registry.Transfer
	// Selected is set by [Target.Select].
	Selected Selection

	copied objectSizes
}

// OpenTarget opens a job's destination. A store that has no stacks then serves nothing until [Target.Finish].
// A store that has stacks is only added to.
func OpenTarget(ctx context.Context, in Job) (*Target, error) {
	options := store.Options{Create: true, DryRun: in.DryRun, Transfer: in.Origin}
	if in.To.SameKey {
		options.Ring = in.From.Ring().Text()
	}
	t := &Target{Job: in, Transfer: registry.Transfer{Origin: in.Origin, Pattern: in.Pattern, Unfinished: true}}
	opened, err := in.To.Open(ctx, options)
	if in.DryRun && errors.Is(err, store.ErrNoStore) {
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	t.Store = opened
	if err := t.begin(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *Target) begin(ctx context.Context) error {
	present, err := registry.All(ctx, t.Store.Catalog)
	if err != nil {
		return err
	}
	earlier, err := registry.ReadTransfer(ctx, t.Store.Catalog)
	if err != nil {
		return err
	}
	continues := earlier.Unfinished && (t.Pattern.All() || t.Pattern == earlier.Pattern)
	finishedBefore := !earlier.Unfinished && earlier.Origin == t.Origin
	switch {
	case continues, len(present) == 0 && !finishedBefore:
		return t.SaveTransfer(ctx)
	case earlier.Unfinished:
		return fault.Conflict.Errorf(
			"%s is unfinished here, and was of the stacks %q: finish that first, or use an empty place",
			earlier.Origin, cmp.Or(earlier.Pattern.String(), "*"))
	}
	t.Transfer = earlier
	return nil
}

// SaveTransfer writes Transfer to the store, with the source's tombstones.
func (t *Target) SaveTransfer(ctx context.Context) error {
	if t.DryRun {
		return nil
	}
	mark := change.AlwaysStore(change.StoreChange{Transfer: &t.Transfer, Tombstones: t.tombstones()})
	_, err := t.Store.Committer.CommitStore(ctx, auth.Operator(t.Actor), change.MarkTransfer, mark)
	return err
}

func (t *Target) tombstones() registry.TombstoneEdit {
	return registry.TombstoneEdit{Added: t.Selected.elsewhere.Tombstones}
}

// Select lists the source's stacks, and sets Selected.
func (t *Target) Select(ctx context.Context) error {
	selected, err := Select(ctx, t.From, t.Pattern)
	if err != nil {
		return err
	}
	t.Selected = selected
	if t.Store == nil {
		return nil
	}
	present, err := registry.All(ctx, t.Store.Catalog)
	if err != nil {
		return err
	}
	// A stack that is here already can lend its key, so it does not count as left out.
	for _, row := range present {
		delete(t.Selected.leftOut, row.ID)
	}
	return nil
}

// Has reports whether the stack is in the target already, and fails if it could not be added.
func (t *Target) Has(ctx context.Context, row stack.Row) (bool, error) {
	if t.Store == nil {
		return false, nil
	}
	db := t.Store.Catalog
	if err := registry.CheckNotMoved(ctx, db, row.Name); err != nil {
		return false, fault.Within(err, "the target")
	}
	_, err := registry.ByID(ctx, db, row.ID)
	if err == nil {
		return true, nil
	}
	if !errors.Is(err, fault.Gone) {
		return false, err
	}
	if t.copyOp() == change.RestoreStack {
		if err := registry.CheckVacant(ctx, db, row.Name); err != nil {
			return false, err
		}
	}
	_, taken, err := registry.ByName(ctx, db, row.Name)
	if err != nil {
		return false, err
	}
	if taken && !row.Deleted() {
		return false, fault.Conflict.Errorf(
			"another stack has its name in the target, and nothing is overwritten: rename or remove that one")
	}
	return false, nil
}

// CopyAudit copies the audit entries that go with the selected stacks: at least those from the given time on.
func (t *Target) CopyAudit(ctx context.Context, from time.Time) error {
	if t.DryRun {
		return nil
	}
	filter := t.Selected.AuditFilter(t.Transfer.Unfinished)
	for page, err := range t.From.Audit(ctx, from) {
		if t.isAcceptedLoss(err) {
			continue
		}
		if err != nil {
			return err
		}
		if err := audit.Copy(ctx, t.Store.Catalog, filter(page)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) isAcceptedLoss(err error) bool { return t.To.AcceptLoss && fault.IsDamage(err) }

// Notes says what the job leaves behind: stacks that have moved, and keys that will not open a new store.
func (t *Target) Notes() []string {
	notes := t.Selected.Notes()
	if lacking := t.lackingKeys(); len(lacking) > 0 {
		notes = append(notes, "These keys do not open the new store or its backups. "+
			"Add an offline one again, with `statekeep keys add URL`: "+strings.Join(lacking, ", "))
	}
	return notes
}

func (t *Target) lackingKeys() []string {
	if !t.Transfer.Unfinished || t.Store == nil {
		return nil
	}
	var lacking []string
	theirs := t.From.Ring().List()
	ours := t.Store.Ring.List()
	for _, slot := range theirs.Slots {
		hasSlot := slices.ContainsFunc(ours.Slots, func(own encryption.Slot) bool { return own.URL == slot.URL })
		isSharedKey := t.To.SameKey && slot.URL == theirs.Opener
		if !hasSlot && !isSharedKey {
			lacking = append(lacking, slot.URL)
		}
	}
	return lacking
}

// Finish lets a new store serve, and returns the team that the store took over. It does nothing to a store in use.
func (t *Target) Finish(ctx context.Context) (stream.Team, error) {
	if !t.Transfer.Unfinished {
		return stream.Team{}, nil
	}
	team, err := t.From.Team(ctx)
	if err != nil && !t.isAcceptedLoss(err) {
		return team, err
	}
	if t.DryRun {
		return team, nil
	}
	// The audit entries that were copied have no records.
	if err := t.Store.Ledger.TakeBaseSnapshot(ctx); err != nil {
		return team, err
	}
	finished := t.Transfer
	finished.Unfinished = false
	finished.FormerNames = t.Selected.Elsewhere().FormerNames
	if finished.Only == nil {
		finished.Only = t.Selected.Elsewhere().Only
	}
	decide := func(current change.CurrentStore) (change.StoreChange, error) {
		return t.finishing(ctx, current, finished, team)
	}
	_, err = t.Store.Committer.CommitStore(ctx, auth.Operator(t.Actor), change.MarkTransfer, decide)
	if err != nil {
		return team, err
	}
	t.Transfer = finished
	return team, nil
}

// finishing returns all that a new store gets besides its stacks and its audit log.
func (t *Target) finishing(
	ctx context.Context, current change.CurrentStore, finished registry.Transfer, team stream.Team,
) (change.StoreChange, error) {
	names := t.Selected.Elsewhere().Doubt
	if !t.Doubt.IsZero() {
		team.Accounts = team.Suspended()
	}
	if !t.Doubt.IsZero() && t.Pattern.All() {
		names = registry.Doubt{Doubt: t.Doubt}
	}
	accounts, err := team.Merge(ctx, current.Catalog, current.Now)
	if err != nil {
		return change.StoreChange{}, err
	}
	// A restored store may be a copy beside one that is in use.
	pauseWebhooks := t.Action == audit.Restore
	webhooks, waiting, err := t.Store.Webhooks.Merge(ctx, current.Catalog, team.Webhooks, pauseWebhooks)
	if err != nil {
		return change.StoreChange{}, err
	}
	if t.Action == audit.Restore {
		team.Outcomes = nil // They are about a store that may be gone, along with its backups.
	}
	return change.StoreChange{
		Accounts:      accounts,
		Webhooks:      webhooks,
		Deliveries:    waiting,
		Doubt:         &names,
		Outcomes:      team.Outcomes,
		AddedMoves:    t.Selected.Elsewhere().Moves,
		StandingRules: registry.StandingRuleEdit{Saved: team.StandingRules},
		Tombstones:    t.tombstones(),
		Transfer:      &finished,
		Action:        t.Action,
		Detail:        "finished " + finished.Origin,
	}, nil
}

// Close closes the store.
func (t *Target) Close() error {
	if t.Store == nil {
		return nil
	}
	return t.Store.Close()
}
