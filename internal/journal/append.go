package journal

import (
	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/failpoint"
	"github.com/statekeep/statekeep/internal/pack"
)

// An Append adds to a running update without reading it.
type Append struct {
	Update Update
	// Fence changes the update's row only while the update may write. Inserts must follow in the same transaction.
	Fence   catalog.Statement
	Inserts []catalog.Statement
	// Batch is a journal batch as it is sealed. It is nil for events and heartbeats.
	Batch []byte
}

// TokenRevoked is true for a row of updates whose token has been revoked.
const TokenRevoked = `EXISTS (SELECT 1 FROM tokens WHERE tokens.id = updates.token_id AND revoked_at IS NOT NULL)`

const mayWrite = `id = $1 AND status = 'running' AND NOT ` + TokenRevoked

// AppendEntries adds a batch to the journal, and replaces what the guard has seen. Besides the lease, the fence
// requires that the update has no checkpoint and, if watch differs from u.Watch, that the stored watch is still
// u.Watch.
func AppendEntries(keys *encryption.Keys, u Update, entries []byte, watch Watch) Append {
	const count = `UPDATE updates SET journal_batches = journal_batches + 1, sent_bytes = sent_bytes + $2`
	const condition = ` WHERE working_object IS NULL AND ` + mayWrite
	fence := catalog.NewStatement(count+condition, u.ID, len(entries))
	if failpoint.Active(failpoint.NoJournalFence) {
		fence = catalog.NewStatement(count+` WHERE id = $1`, u.ID, len(entries))
	}
	if watch != u.Watch {
		fence = catalog.NewStatement(count+`, watch = $3`+condition+` AND watch = $4`,
			u.ID, len(entries), catalog.JSON(&watch), catalog.JSON(&u.Watch))
	}
	sealed := pack.Column(keys, entriesLabel(u.ID), entries)
	insert := catalog.NewStatement(`
		INSERT INTO journal_batches (update_id, number, entries)
		VALUES ($1, (SELECT journal_batches FROM updates WHERE id = $1), $2)`, u.ID, sealed)
	return Append{Update: u, Fence: fence, Inserts: []catalog.Statement{insert}, Batch: sealed}
}

// AppendEvents adds a batch of engine events.
func AppendEvents(keys *encryption.Keys, u Update, events []byte) Append {
	insert := catalog.NewStatement(`INSERT INTO event_batches (update_id, id, events) VALUES ($1, $2, $3)`,
		u.ID, uuid.New(), pack.Column(keys, eventsLabel(u.ID), events))
	return Append{Update: u, Fence: countSent(u, len(events)), Inserts: []catalog.Statement{insert}}
}

// AppendNothing is for a heartbeat.
func AppendNothing(u Update) Append { return Append{Update: u, Fence: countSent(u, 0)} }

func countSent(u Update, size int) catalog.Statement {
	return catalog.NewStatement(`UPDATE updates SET sent_bytes = sent_bytes + $2 WHERE `+mayWrite, u.ID, size)
}
