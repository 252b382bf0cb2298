package pulumistate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// NewestJournal is the highest journal version that [Replay] understands.
const NewestJournal = 2

type entryKind int

const (
	kindBegin entryKind = iota
	kindSuccess
	kindFailure
	kindRefreshSuccess
	kindOutputs
	kindWrite
	kindSecretsManager
	kindRebuiltBase
	kindExtension
	kindSnippets
	kindMigration // since journal version 2
)

type entry = rawjson.Kept[entryFields]

type entryFields struct {
	Version     int        `json:"version"`
	Kind        *entryKind `json:"kind"`
	SequenceID  int64      `json:"sequenceID"`
	OperationID int64      `json:"operationID"`

	// Old means an index into the base's resources, New the ID of an earlier operation. Zero is a real index.
	RemoveOld             *int64 `json:"removeOld"`
	RemoveNew             *int64 `json:"removeNew"`
	DeleteOld             *int64 `json:"deleteOld"`
	DeleteNew             *int64 `json:"deleteNew"`
	PendingReplacementOld *int64 `json:"pendingReplacementOld"`
	PendingReplacementNew *int64 `json:"pendingReplacementNew"`

	State              resource                 `json:"state"`
	Operation          operation                `json:"operation"`
	IsRefresh          bool                     `json:"isRefresh"`
	RequiresByteString bool                     `json:"requiresByteString"`
	Secrets            secretsProvider          `json:"secretsProvider"`
	Snippets           []snippet                `json:"snippets"`
	NewBase            rawjson.Kept[deployment] `json:"newSnapshot"`
	ExtensionRef       string                   `json:"extensionRef"`
	Extension          rawjson.Value            `json:"extension"`

	migration
}

type journalBatch struct {
	Entries []entry `json:"entries"`
}

// vanishes reports whether the entry says that a refresh did not find its resource.
func (e *entryFields) vanishes() bool {
	return e.State.Text == nil && (*e.Kind == kindRefreshSuccess || (*e.Kind == kindSuccess && e.IsRefresh))
}

func parseJournalBatch(text []byte, journalVersion int, read func([]byte) (journalBatch, error)) ([]entry, error) {
	batch, err := read(text)
	if err != nil {
		return nil, err
	}
	if batch.Entries == nil && !rawjson.Members(text).Empty() {
		return nil, fault.Invalid.Errorf(`this is not a journal batch: it has no "entries"`)
	}
	for i, e := range batch.Entries {
		if err := e.Fields.validate(journalVersion); err != nil {
			return nil, fault.Invalid.Errorf("journal entry %d of the batch: %v", i+1, err)
		}
	}
	return batch.Entries, nil
}

func (e *entryFields) validate(journalVersion int) error {
	switch {
	case e.Kind == nil:
		return errors.New("it has no kind")
	case *e.Kind < kindBegin || *e.Kind > kindMigration:
		return fmt.Errorf("unknown kind %d; upgrade statekeep, or set PULUMI_DISABLE_JOURNALING=true", *e.Kind)
	case e.Version < 1 || e.Version > journalVersion:
		return fmt.Errorf("it has version %d, and the update agreed on journal version %d", e.Version, journalVersion)
	case e.SequenceID < 1:
		return errors.New("it has no sequenceID")
	case e.Operation.Text != nil && e.Operation.Fields.Resource.Text == nil:
		return errors.New("its operation has no resource")
	case hasNull(e.Snippets):
		return errors.New("it has null in place of a snippet")
	case *e.Kind == kindWrite && e.NewBase.Text == nil:
		return errors.New("it has no newSnapshot")
	case *e.Kind == kindSecretsManager && e.Secrets.Text == nil:
		return errors.New("it has no secretsProvider")
	case *e.Kind == kindExtension && (e.ExtensionRef == "" || e.Extension == nil):
		return errors.New("it needs both extensionRef and extension")
	case *e.Kind == kindMigration && e.Version < 2:
		return errors.New("a state migration needs journal version 2")
	case *e.Kind == kindMigration:
		return e.validateMigration()
	}
	return e.NewBase.Fields.validate()
}

// orderedEntries returns the batches' entries by sequence number, each once. They arrive out of order, and again
// when the CLI retries.
func orderedEntries(batches [][]byte) ([]*entry, error) {
	var all []*entry
	for _, batch := range batches {
		// Decode is enough, because the batch's depth was checked when it arrived.
		entries, err := parseJournalBatch(batch, NewestJournal, rawjson.Decode)
		if err != nil {
			return nil, err
		}
		for i := range entries {
			all = append(all, &entries[i])
		}
	}
	slices.SortStableFunc(all, func(a, b *entry) int { return cmp.Compare(a.Fields.SequenceID, b.Fields.SequenceID) })
	return slices.CompactFunc(all, func(a, b *entry) bool { return a.Fields.SequenceID == b.Fields.SequenceID }), nil
}

// JoinJournal returns the batches' entries as one batch, in order and each once.
func JoinJournal(batches [][]byte) ([]byte, error) {
	ordered, err := orderedEntries(batches)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(ordered))
	for i, e := range ordered {
		entries[i].Text = e.Text
	}
	return rawjson.Members(nil).Set("entries", rawjson.Array(entries)).Text(), nil
}
