package change

import (
	"cmp"
	"context"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
	"github.com/statekeep/statekeep/internal/stack"
)

// raiseDoubt holds every stack, refuses unknown names, and suspends every token and trust rule. tx must have the whole
// store.
func raiseDoubt(ctx context.Context, tx *catalog.ChangeTx, by audit.Actor, doubt stack.Doubt) error {
	rows, err := registry.All(ctx, tx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if !row.Doubt.IsZero() {
			continue // The earlier doubt reaches further back.
		}
		row.Doubt = doubt
		if err := registry.SaveAsListed(ctx, tx, row); err != nil {
			return err
		}
	}
	suspension, err := auth.SuspendAll(ctx, tx)
	if err != nil {
		return err
	}
	return record.Record{
		Store: &record.Store{Accounts: suspension, Doubt: &registry.Doubt{Doubt: doubt}},
		Audit: []audit.Entry{audit.Entry{Actor: by, Action: audit.Doubt, Detail: doubt.Reason()}.MadeAt(tx.Now)},
	}.Apply(ctx, tx, record.Known{})
}

// Testify says whether a database with the blobs in it has lost a commit that this process knows of. It sets the mark
// once every server has said so too, or has had its time. It needs a context from [catalog.Unchecked].
func (c *Committer) Testify(ctx context.Context, found catalog.Mark) error {
	m, err := c.beginMending(ctx, found)
	if err != nil {
		return err
	}
	defer m.Rollback()
	isInDoubt, err := c.ledger.HasLostCommits(ctx, m)
	if err != nil {
		return err
	}
	if !m.mark.Present {
		hasSilent, err := c.hearServers(ctx, m)
		if err != nil {
			return err
		}
		isInDoubt = isInDoubt || hasSilent
	}
	if isInDoubt {
		if err := doubtFailover(ctx, m); err != nil {
			return err
		}
	}
	if err := m.Commit(); err != nil {
		return err
	}
	c.ledger.ForgetCommits()
	return nil
}

// hearServers adds this server's report, and ends the inquiry if that is due. It reports whether the inquiry ended
// without the word of a server that may know of a loss.
func (c *Committer) hearServers(ctx context.Context, m mending) (bool, error) {
	since, err := ledger.OpenInquiry(ctx, m.ChangeTx, m.mark.Postmaster)
	if err != nil {
		return false, err
	}
	silent, err := roster.Report(ctx, m.ChangeTx, c.ledger.Server, m.mark.Postmaster)
	if err != nil {
		return false, err
	}
	if m.at.Lineage == m.mark.Lineage {
		silent = nil // A crash or a restart loses nothing.
	}
	if len(silent) > 0 && m.Now.Sub(since) < roster.LongestSilence {
		return false, nil
	}
	if err := (roster.Edit{Left: silent}).Apply(ctx, m.ChangeTx); err != nil {
		return false, err
	}
	takeover := max(m.at.Takeover, c.db.Takeover()) + 1
	if err := ledger.CloseInquiry(ctx, m.ChangeTx, takeover); err != nil {
		return false, err
	}
	return len(silent) > 0, c.setMark(ctx, m.ChangeTx, takeover)
}

func doubtFailover(ctx context.Context, m mending) error {
	asOf, err := ledger.LastCommitAt(ctx, m)
	if err != nil {
		return err
	}
	return raiseDoubt(ctx, m.ChangeTx, audit.Server, stack.Doubt{Cause: stack.FailedOver, AsOf: cmp.Or(asOf, m.Now)})
}
