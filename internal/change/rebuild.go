package change

import (
	"context"
	"fmt"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
	"github.com/statekeep/statekeep/internal/stack"
)

// BeginRecovery lets the commits under way end, and makes the catalog serve nothing until the recovery has finished.
// Like [Committer.Rebuild], it needs a context from [catalog.Unchecked].
func (c *Committer) BeginRecovery(ctx context.Context) (ledger.Recovery, error) {
	tx, err := c.lockWholeStore(ctx)
	if err != nil {
		return ledger.Recovery{}, err
	}
	defer tx.Rollback()
	recovery, err := c.ledger.BeginRecovery(ctx, tx)
	if err != nil {
		return recovery, err
	}
	return recovery, tx.Commit()
}

// A Rebuilding is what a recovery has decided to make of a catalog.
type Rebuilding struct {
	By       audit.Actor
	Recovery ledger.Recovery
	// Reading must end with the recovery's takeover.
	Reading  *ledger.Reading
	Returned *ledger.Returned
	// Doubt, unless zero, is raised.
	Doubt    stack.Doubt
	Progress func(done, total int)
}

// Rebuilt says what a rebuilding did.
type Rebuilt struct {
	Stacks, Versions int
	// Renamed are the new names of the stacks whose own has gone to a stack that changed later.
	Renamed []stack.Name
}

// Rebuild replaces all that is recorded of the catalog with an image of the ledger, in one transaction. It makes no
// record and meets no rule.
func (c *Committer) Rebuild(ctx context.Context, r Rebuilding) (Rebuilt, error) {
	tx, err := c.lockWholeStore(ctx)
	if err != nil {
		return Rebuilt{}, err
	}
	defer tx.Rollback()
	if err := r.Recovery.CheckLatest(ctx, tx.Tx); err != nil {
		return Rebuilt{}, err
	}
	rebuilt, err := c.replaceStacks(ctx, tx, r)
	if err != nil {
		return Rebuilt{}, err
	}
	if err := c.replaceTheRest(ctx, tx, r); err != nil {
		return Rebuilt{}, err
	}
	return rebuilt, tx.Commit()
}

func (c *Committer) replaceStacks(ctx context.Context, tx *catalog.ChangeTx, r Rebuilding) (Rebuilt, error) {
	var rebuilt Rebuilt
	if err := purgeUnrecorded(ctx, tx, r.Reading.Image); err != nil {
		return rebuilt, err
	}
	if err := registry.FreeAllNames(ctx, tx); err != nil {
		return rebuilt, err
	}
	taken := map[stack.Name]bool{}
	stacks := r.Reading.Image.Stacks()
	for i, whole := range stacks {
		row := &whole.Row
		if !whole.Purged && !row.Deleted() {
			if taken[row.Name] {
				row.Name.Stack = fmt.Sprintf("%.80s-recovered-%.8s", row.Name.Stack, row.ID)
				rebuilt.Renamed = append(rebuilt.Renamed, row.Name)
			}
			taken[row.Name] = true
		}
		added, err := whole.Replace(ctx, tx, c.ring.Detached())
		if err != nil {
			return rebuilt, err
		}
		if !whole.Purged {
			rebuilt.Stacks++
			rebuilt.Versions += added
		}
		r.Progress(i+1, len(stacks))
	}
	return rebuilt, nil
}

// purgeUnrecorded removes the stacks that the ledger has never had, or has forgotten since their purge.
func purgeUnrecorded(ctx context.Context, tx *catalog.ChangeTx, image *record.Image) error {
	rows, err := registry.All(ctx, tx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if image.Stack(row.ID) != nil {
			continue
		}
		if err := record.Purge(ctx, tx, row.ID); err != nil {
			return err
		}
	}
	return nil
}

func (c *Committer) replaceTheRest(ctx context.Context, tx *catalog.ChangeTx, r Rebuilding) error {
	image, takeover := r.Reading.Image, r.Reading.Takeover()
	if !r.Reading.Format1 {
		if err := image.ReplaceStore(ctx, tx); err != nil {
			return err
		}
	}
	if err := keepRemovals(ctx, tx, r); err != nil {
		return err
	}
	if err := audit.Insert(ctx, tx.Tx, image.Audit...); err != nil {
		return err
	}
	if err := history.SaveRetired(ctx, tx, image.Retired); err != nil {
		return err
	}
	if err := crossAll(ctx, tx, journal.Crossing{Takeover: takeover, At: tx.Now}); err != nil {
		return err
	}
	if !r.Doubt.IsZero() {
		if err := raiseDoubt(ctx, tx, r.By, r.Doubt); err != nil {
			return err
		}
	}
	if err := r.Returned.Forget(ctx, tx); err != nil {
		return err
	}
	if err := r.Recovery.MoveCatalog(ctx, tx, r.Reading); err != nil {
		return err
	}
	if err := roster.Clear(ctx, tx); err != nil {
		return err
	}
	return c.setMark(ctx, tx, takeover)
}

// keepRemovals takes away again the access that was removed while the catalog was stale, and could write no record.
func keepRemovals(ctx context.Context, tx *catalog.ChangeTx, r Rebuilding) error {
	changes, err := r.Recovery.Unpublished(ctx, tx, r.Reading)
	if err != nil {
		return err
	}
	for _, unpublished := range changes {
		if err := unpublished.Removals().Apply(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}
