package backup

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/adopt"
	"github.com/statekeep/statekeep/export/eject"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/undo"
)

// OneStack says which stack of a backup to bring into a store that is in use.
type OneStack struct {
	// Name is the stack's in the backup, or in the store if it has been renamed since.
	Name stack.Name
	// As is the name of a new stack that gets all its history. With the zero name, its state becomes the next version
	// of the stack itself.
	As stack.Name
}

// RestoreOne brings back one stack, with its secrets under the key of the stack that gets them. That stack is held.
func (b *Backup) RestoreOne(
	ctx context.Context, options export.Options, to export.Destination, one OneStack,
) (RestoreReport, error) {
	live, err := to.Open(ctx, store.Options{})
	if err != nil {
		return RestoreReport{}, err
	}
	defer live.Close()
	row, err := b.findStack(ctx, live, one.Name)
	if err != nil {
		return RestoreReport{}, err
	}
	mounted, err := b.mount(ctx, export.Options{Operator: options.Operator, Pattern: stack.Only(row.Name)})
	if err != nil {
		return RestoreReport{}, err
	}
	defer mounted.Close()
	if problems := (export.Report{Stacks: mounted.absent}).Problems(); len(problems) > 0 {
		return RestoreReport{}, fault.Corrupt.Errorf("%s", strings.Join(problems, "; "))
	}
	h, err := eject.OpenHistory(ctx, mounted.store, options.Caller(), row.Name)
	if err != nil {
		return RestoreReport{}, fault.Within(err, "the backup")
	}

	r := stackRestore{Options: options, backup: b, live: live, row: row, history: h}
	report := export.StackReport{From: row.Name.String(), Tool: row.Tool, Outcome: export.Copied}
	if one.As == (stack.Name{}) {
		err = r.asNewVersion(ctx, &report)
	} else {
		err = r.asNewStack(ctx, one.As, to.AcceptLoss, &report)
	}
	return RestoreReport{
		Report: export.Report{DryRun: options.DryRun, Stacks: []export.StackReport{report}},
		File:   b.Name, AsOf: b.Manifest.AsOf,
	}, err
}

// findStack goes by the store's stack of that name first, which the backup may have under an older one.
func (b *Backup) findStack(ctx context.Context, live *store.Store, name stack.Name) (stack.Row, error) {
	present, _, err := registry.ByName(ctx, live.Catalog, name)
	if err != nil {
		return stack.Row{}, err
	}
	rows, err := b.Stacks(ctx)
	if err != nil {
		return stack.Row{}, err
	}
	isNamed := func(row stack.Row) bool { return row.Name == name }
	for _, isMeant := range []func(stack.Row) bool{
		func(row stack.Row) bool { return row.ID == present.ID && !row.Deleted() },
		func(row stack.Row) bool { return isNamed(row) && !row.Deleted() },
	} {
		if i := slices.IndexFunc(rows, isMeant); i >= 0 {
			return rows[i], nil
		}
	}
	switch {
	case slices.ContainsFunc(rows, isNamed):
		return stack.Row{}, fault.Gone.Errorf("stack %s had been deleted when the backup was made: use an older "+
			"backup, or restore it with --stack alone and run `statekeep undelete`", name)
	case slices.Contains(b.Manifest.Omitted, name.String()):
		return stack.Row{}, fault.Missing.Errorf("stack %s was damaged in the store, so the backup lacks it", name)
	}
	return stack.Row{}, fault.NotFound.Errorf("the backup has no stack %s", name)
}

type stackRestore struct {
	export.Options
	backup *Backup
	live   *store.Store
	// row and history are the stack's in the backup.
	row     stack.Row
	history stream.History
}

func (r stackRestore) asNewStack(
	ctx context.Context, as stack.Name, acceptLoss bool, report *export.StackReport,
) error {
	report.Stack = as.String()
	h := r.history
	h.Notes = nil // They are about holds that a copy lacks, and this copy is held.
	h.Read = func(ctx context.Context, index int) (stream.Entry, error) {
		entry, err := r.history.Read(ctx, index)
		if err == nil && len(entry.Problems) > 0 && !acceptLoss {
			return entry, fault.Corrupt.Errorf("%s; --accept-loss restores what is intact", entry.Problems[0])
		}
		return entry, err
	}
	source := stream.Stack{Name: as, Tool: r.row.Tool, Place: "backup " + r.backup.Manifest.ID.String()}
	if err := adopt.Restore(ctx, r.Options, r.live, source, h, r.backup.doubt(), report); err != nil {
		return err
	}
	report.Notef("it has the same resources as %s had, so deploy from only one of the two", r.row.Name)
	return nil
}

func (r stackRestore) asNewVersion(ctx context.Context, report *export.StackReport) error {
	if r.row.Head.Number == 0 {
		return fault.Invalid.Errorf("stack %s had no state yet when the backup was made", r.row.Name)
	}
	target, err := r.findTarget(ctx)
	if err != nil {
		return err
	}
	report.Stack = target.Name.String()
	report.Versions = 1
	entry, err := r.history.Read(ctx, len(r.history.Index)-1)
	if err != nil {
		return fault.Within(err, "the backup")
	}
	message := fmt.Sprintf("Restored version %d from the backup as of %s",
		r.row.Head.Number, r.backup.Manifest.AsOf.Format(time.RFC3339))
	restoration := undo.Restoration{
		Stack: target.Row, State: entry.State, Doubt: r.backup.doubt(),
		Program: history.Program{Config: entry.Version.Program.Config, Message: message},
	}
	if r.row.Tool == stack.Pulumi {
		if err := r.fitPulumi(entry, target, &restoration, report); err != nil {
			return err
		}
	}
	if r.DryRun {
		return r.live.Stacks.CheckCouldStart(ctx, change.RollBack, target)
	}
	committed, err := r.live.Undo.Restore(ctx, r.Caller(), restoration)
	if err != nil {
		return err
	}
	report.Notef("version %d of the backup is now version %d. To undo that, run `statekeep rollback %s --to %d`",
		r.row.Head.Number, committed.Version.Number, target.Name, committed.Version.Number-1)
	return nil
}

// findTarget returns the stack itself, or if that is gone, the one that has its name now.
func (r stackRestore) findTarget(ctx context.Context) (lookup.Stack, error) {
	name := r.row.Name
	itself, err := registry.ByID(ctx, r.live.Catalog, r.row.ID)
	switch {
	case err == nil && !itself.Deleted():
		name = itself.Name
	case err != nil && !errors.Is(err, fault.Gone):
		return lookup.Stack{}, err
	}
	target, err := r.live.Finder.Find(ctx, r.Caller(), audit.RollBack, lookup.Ref{Name: name, Tool: r.row.Tool})
	if errors.Is(err, fault.NotFound) {
		return target, fault.Advise(err, "Leave out --as-new-version to bring it back whole")
	}
	return target, err
}

// fitPulumi gives a state the target's name, and puts its service secrets under the target's key.
func (r stackRestore) fitPulumi(
	entry stream.Entry, target lookup.Stack, into *undo.Restoration, report *export.StackReport,
) error {
	state, err := pulumistate.Parse(entry.State)
	if err != nil {
		return err
	}
	if entry.Secrets != nil {
		if _, err := entry.CheckSecrets(state, true); err != nil {
			return err
		}
		into.UsesOwnKey = true
		state, into.Program.Config, err = entry.Reseal(state, func(old string, plain []byte) string {
			if stream.Decrypted([]string{old}, target.Keys.DecryptSecret).Has(old) {
				return old
			}
			report.Secrets++
			return base64.StdEncoding.EncodeToString(target.Keys.EncryptSecret(plain))
		})
		if err != nil {
			return err
		}
	}
	into.State = state.Renamed(states.HomeOf(r.row.Name), states.HomeOf(target.Name)).Text()
	return nil
}
