package store

import (
	"cmp"
	"time"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/failover"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/secrets"
	"github.com/statekeep/statekeep/internal/spool"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/internal/undo"
	"github.com/statekeep/statekeep/internal/update"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/internal/webhook"
)

// Policy is what an operator can choose about how stacks are treated. What is left zero has its default.
type Policy struct {
	// TerraformLockLimit is the age at which another client may take a Terraform lock. With 0, none ever may.
	TerraformLockLimit time.Duration
	// LockOverdue is the age at which a lock is reported as held for too long.
	LockOverdue time.Duration
	Guard       guard.Policy
}

// DefaultLockOverdue is that of a [Policy] that has none.
const DefaultLockOverdue = time.Hour

// UseCases are what the adapters and commands call.
type UseCases struct {
	Access  *access.Service
	Doctor  *doctor.Doctor
	Inspect *inspect.Service
	Secrets *secrets.Service
	Stacks  *stacks.Service
	TFRuns  *tfrun.Service
	Undo    *undo.Service
	Updates *update.Service
	Upkeep  *upkeep.Service
}

// Parts are what use cases are built from. Outside this package, only those of package export reach for them.
type Parts struct {
	Catalog   *catalog.DB
	Blobs     blobstore.Store
	Ring      *encryption.Ring
	Ledger    *ledger.Ledger
	Spool     *spool.Spool
	Keeper    *failover.Keeper
	History   *history.History
	Webhooks  *webhook.Service
	Finder    *lookup.Finder
	States    *states.Reader
	Guard     *guard.Guard
	Replayer  *update.Replayer
	Committer *change.Committer
}

// wire builds the rest of the store on its catalog, blobs and ring.
func (s *Store) wire() {
	db, policy := s.Catalog, s.options.Policy
	s.wireLedger()
	s.History = history.New(db, s.Blobs, s.Ledger.Flush)
	s.Webhooks = webhook.New(db, s.Ring, s.options.WebhookTargets, s.Ledger.Flush)
	s.Finder = lookup.NewFinder(db, s.Ring, s.Ledger)
	s.States = states.NewReader(db, s.Ring, s.History)
	s.Guard = guard.New(cmp.Or(policy.Guard, guard.DefaultPolicy()), db, s.States)
	s.Replayer = update.NewReplayer(db, s.History, s.Finder, s.States, s.Spool)
	s.Committer = change.NewCommitter(db, s.Ring, s.Ledger, s.Spool, change.Policy{
		TerraformLockLimit: policy.TerraformLockLimit, BeforeCommit: s.options.BeforeCommit,
		InOutage: func() bool { return s.Keeper.InOutage() },
	})
	s.Keeper = failover.New(db, s.Ring, s.Ledger, s.Spool, s.Committer)
	s.closers = append(s.closers, s.Ledger, s.Keeper)
	finisher := update.NewFinisher(s.Replayer, s.Guard, s.Committer)
	lockOverdue := cmp.Or(policy.LockOverdue, DefaultLockOverdue)

	s.Access = access.New(db, s.Ledger, s.Webhooks, s.Committer, s.options.AdminToken)
	s.Doctor = doctor.New(db, s.Ring, doctor.Setup{
		IsBesideData: s.Location.IsBesideData, KeyFile: s.Location.KeyFile(), OpenKey: s.keyOpener(),
		BlobsInDatabase: s.Location.blobsInDatabase(), Bucket: s.bucket, LacksCreateOnly: s.LacksCreateOnly,
		LockOverdue: lockOverdue, CheckReady: s.Ready,
	})
	s.Inspect = inspect.New(db, s.Ring, s.History, s.Finder, s.States, s.Replayer, s.Guard, lockOverdue)
	s.Secrets = secrets.New(db, s.Finder, s.States, s.Replayer, s.Committer)
	s.Stacks = stacks.New(db, s.History, s.Finder, s.States, finisher, s.Committer)
	s.TFRuns = tfrun.New(db, s.History, s.Finder, s.Guard, s.Committer, s.Stacks)
	s.Undo = undo.New(db, s.History, s.Finder, s.States, s.Guard, finisher, s.Stacks, s.Committer)
	s.Updates = update.New(finisher, s.Access)
	s.Upkeep = upkeep.New(db, s.Blobs, s.Ring, s.Ledger, s.History, s.States, s.Committer, s.openKey)
}

func (s *Store) wireLedger() {
	inFolder := s.Location.blobFolder() != ""
	options := ledger.Options{
		CheckEachCommit: inFolder || s.LacksCreateOnly, FenceTime: ledger.DefaultFenceTime, MarkFormat: s.remark,
	}
	if s.options.FenceTime != nil {
		options.FenceTime = *s.options.FenceTime
	}
	if !s.Location.blobsInDatabase() && !s.Catalog.HasFormat1View() {
		options.Blobs = s.Blobs
	}
	s.Ledger = ledger.New(s.Catalog, s.Ring, options)
	if inFolder && s.Location.embedded() {
		// The catalog and the blobs most likely share a disk, so a second copy of each batch would save nothing.
		s.Spool = spool.New(nil, s.Ledger.Server)
	} else {
		s.Spool = spool.New(options.Blobs, s.Ledger.Server)
	}
}
