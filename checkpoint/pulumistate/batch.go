package pulumistate

import (
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A Batch is one request's journal entries.
type Batch struct {
	text    []byte
	entries []entry
}

// ParseBatch refuses a batch that [Replay] could not read, or that is beyond the journal version agreed for its
// update. The CLI stops at a refusal; an entry that was acknowledged and then skipped would be lost.
func ParseBatch(text []byte, journalVersion int) (Batch, error) {
	entries, err := parseJournalBatch(text, journalVersion, rawjson.Parse)
	return Batch{text, entries}, err
}

// Text returns the batch's JSON.
func (b Batch) Text() []byte { return b.text }

// Vanished counts the entries which say that a refresh did not find a resource.
func (b Batch) Vanished() (count int) {
	for _, e := range b.entries {
		if e.Fields.vanishes() {
			count++
		}
	}
	return count
}

// BeginsChange reports whether the CLI will create, update or delete something once the batch is acknowledged.
func (b Batch) BeginsChange() bool { return slices.ContainsFunc(b.entries, beginsChange) }

// WithoutChanges returns what to keep of a batch that is refused: the CLI never starts the changes that the batch
// begins. Their entries stay, without their operations, so that the journal has no holes.
func (b Batch) WithoutChanges() Batch {
	entries := mapSlice(b.entries, func(e entry) entry {
		if beginsChange(e) {
			e.Text = rawjson.Members(e.Text).Set("operation", nil).Text()
			e.Fields.Operation = operation{}
		}
		return e
	})
	return Batch{rawjson.Members(b.text).Set("entries", rawjson.Array(entries)).Text(), entries}
}

func beginsChange(e entry) bool {
	return *e.Fields.Kind == kindBegin && changesCloud(e.Fields.Operation)
}
