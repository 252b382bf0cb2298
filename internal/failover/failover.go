// Package failover keeps a process on the one Postgres that is current. It notices a database that has lost its mark,
// heals that from the ledger, and leaves an old primary. docs/internals/storage-format.md has the protocol.
package failover

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/spool"
)

// ErrSuperseded says that the database still answers, and that another has taken over from it.
var ErrSuperseded = fault.Transient.Errorf("this database is an old primary, and another has taken over. Point " +
	"--database at that one, or if it is gone for good, run `statekeep recover` on this one")

const (
	mendTimeout = 10 * time.Minute
	// refusalLife spares each request to a stale catalog the reading of all that the catalog lacks.
	refusalLife = 5 * time.Second
	askEvery    = 100 * time.Millisecond
)

// A Keeper looks after one process's hold on its catalog.
type Keeper struct {
	db        *catalog.DB
	ring      *encryption.Ring
	ledger    *ledger.Ledger
	spool     *spool.Spool
	committer *change.Committer

	life    context.Context
	end     context.CancelFunc
	mending singleflight.Group
	// Only the one mending that runs uses these. unmarked is the last postmaster that was found without a mark.
	refusal  refusal
	unmarked string

	watch watch
}

// A refusal is why a postmaster could not be healed.
type refusal struct {
	postmaster string
	at         time.Time
	err        error
}

// New returns the keeper. On Postgres, it guards the catalog from now on. The caller must close it.
func New(
	db *catalog.DB, ring *encryption.Ring, ledger *ledger.Ledger, spool *spool.Spool, committer *change.Committer,
) *Keeper {
	k := &Keeper{db: db.Spare(), ring: ring, ledger: ledger, spool: spool, committer: committer}
	k.life, k.end = context.WithCancel(catalog.Unchecked(context.Background()))
	if db.CanFailOver() {
		db.Guard(k.Mend)
	}
	return k
}

// Close breaks off a healing. Any other process can finish it.
func (k *Keeper) Close() error {
	k.end()
	return nil
}

// Mend returns once the catalog has the mark that this process expects. The work goes on if ctx ends.
func (k *Keeper) Mend(ctx context.Context) error {
	log := zerolog.Ctx(ctx)
	mend := func() (any, error) {
		limited, cancel := context.WithTimeout(log.WithContext(k.life), mendTimeout)
		defer cancel()
		return nil, k.mendAnyHost(limited)
	}
	select {
	case result := <-k.mending.DoChan("", mend):
		return result.Err
	case <-ctx.Done():
		return fault.Transient.Wrap(ctx.Err(), "the database has failed over, and is being checked against the blobs")
	}
}

// mendAnyHost gives the other hosts of the URL their turn if this one is not the current catalog.
func (k *Keeper) mendAnyHost(ctx context.Context) error {
	err := k.mend(ctx)
	if !errors.Is(err, ErrSuperseded) && !errors.Is(err, ledger.ErrStale) {
		return err
	}
	k.db.AvoidHost(time.Now())
	k.db.Reconnect()
	return k.mend(ctx)
}

func (k *Keeper) mend(ctx context.Context) error {
	for {
		var mark catalog.Mark
		var at ledger.Position
		if err := k.ask(ctx, catalog.ReadingMark(&mark), k.ledger.ReadingPosition(&at)); err != nil {
			return err
		}
		if !mark.Present && at.Lineage != "" && mark.Postmaster != k.unmarked {
			k.unmarked = mark.Postmaster
			k.db.FreeSpare() // The other spare connections may lead to the old primary, which may never answer.
		}
		var err error
		switch {
		case mark.Present && mark.Takeover >= k.db.Takeover():
			return k.adopt(ctx, mark)
		case at.Recovery != uuid.Nil:
			return ledger.ErrStale
		case mark.Present:
			return ErrSuperseded
		case at.Lineage == "":
			err = k.setFirstMark(ctx, mark, at)
		case k.ledger.Enabled():
			err = k.healUnlessRefused(ctx, mark, at)
		default:
			err = k.testifyAndPause(ctx, mark)
		}
		if err != nil {
			return err
		}
	}
}

// adopt starts to use a catalog that has its mark.
func (k *Keeper) adopt(ctx context.Context, mark catalog.Mark) error {
	if mark.Takeover > k.db.Takeover() && k.ledger.Witnesses() {
		// Another server may have set the mark without this one's word.
		if err := k.testify(ctx, mark); err != nil {
			return err
		}
	}
	k.db.Expect(mark.Takeover)
	return nil
}

func (k *Keeper) setFirstMark(ctx context.Context, mark catalog.Mark, at ledger.Position) error {
	// A catalog of format 1 is judged by its upgrade.
	if at.Format == ledger.Format {
		if err := k.ledger.CheckWithWatermarks(ctx); err != nil {
			return err
		}
	}
	return k.committer.SetFirstMark(ctx, mark)
}

// testify is for blobs in the database, where the servers must agree that nothing is lost.
func (k *Keeper) testify(ctx context.Context, mark catalog.Mark) error {
	if err := k.ring.Settle(ctx); err != nil {
		return err
	}
	return k.committer.Testify(ctx, mark)
}

// testifyAndPause gives the other servers time to testify too.
func (k *Keeper) testifyAndPause(ctx context.Context, mark catalog.Mark) error {
	if err := k.testify(ctx, mark); err != nil {
		return err
	}
	select {
	case <-time.After(askEvery):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
