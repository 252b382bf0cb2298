package ledger

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/stack"
)

// Format1Records has one record for each change that format 1 made to a stack.
const Format1Records blobstore.Series = "records/"

const format1Watermarks blobstore.Series = "heads/"

// format1End follows the last record. A server of format 1 takes it for a record that its catalog lacks.
var format1End = []byte("format 2")

// A format1Record is one change, and the stack's row and keys after it. Its JSON is stored format.
type format1Record struct {
	Stack    stack.Row               `json:"stack"`
	Keys     []encryption.WrappedKey `json:"keys"`
	Versions []history.SealedVersion `json:"versions"`
	// Started is the update that the change started. If no version follows, its journal was lost with the catalog.
	Started *struct {
		ID   uuid.UUID `json:"id"`
		Kind string    `json:"kind"`
		User string    `json:"user"`
		At   time.Time `json:"at"`
	} `json:"started"`
	Purged bool `json:"purged"`
	// Retires lists all of this stack's records that no longer count, and so may be absent.
	Retires []int `json:"retires"`
}

func (l *Ledger) openFormat1(number int, sealed []byte) (format1Record, error) {
	return open[format1Record](l, Format1Records.Key(number), numbered(encryption.KindStackRecord, number), sealed)
}

func (old format1Record) converted() record.Record {
	changed := &record.Stack{Row: old.Stack, Keys: old.Keys, Versions: old.Versions, Purged: old.Purged}
	return record.Record{Stack: changed}
}

// readFormat1 fills the image from the records of format 1, if there are any.
func (r *Reading) readFormat1(ctx context.Context) error {
	contents, err := r.ledger.format1Contents(ctx)
	if err != nil || len(contents) == 0 {
		return err
	}
	r.Format1 = true
	r.format1Newest = len(contents)
	records := make([]format1Record, len(contents))
	damage := make([]error, len(contents))
	retired := map[int]bool{}
	for i, sealed := range contents {
		records[i], damage[i] = r.ledger.openFormat1(i+1, sealed)
		for _, number := range records[i].Retires {
			retired[number] = true
		}
	}
	running := map[uuid.UUID]*stack.Interruption{}
	for i, old := range records {
		switch {
		case damage[i] != nil && !retired[i+1]:
			r.Lost = append(r.Lost, Damage{Format1Records.Key(i + 1), damage[i]})
		case damage[i] == nil:
			r.addFormat1(old, retired[i+1], running)
		}
	}
	for id, run := range running {
		if whole := r.Image.Stack(id); !whole.Purged && !whole.Row.Deleted() {
			whole.Row.Interrupted = run
		}
	}
	return nil
}

// addFormat1 adds a record, and keeps in running the update of each stack that has started and not ended.
func (r *Reading) addFormat1(old format1Record, isRetired bool, running map[uuid.UUID]*stack.Interruption) {
	id := old.Stack.ID
	converted := old.converted()
	if isRetired {
		converted.Stack.Versions = nil
	}
	_ = r.Image.Add(converted)
	r.Records++
	if old.Stack.Head.At.After(r.NewestAt) {
		r.NewestAt = old.Stack.Head.At
	}
	if isRetired {
		whole := r.Image.Stack(id)
		whole.Removed = append(whole.Removed, old.Versions...)
	}
	switch run := running[id]; {
	case old.Started != nil:
		running[id] = &stack.Interruption{Kind: old.Started.Kind, User: old.Started.User, StartedAt: old.Started.At}
	case run != nil && old.Stack.Head.At.After(run.StartedAt):
		delete(running, id)
	}
}

// format1Contents returns each record in order, from the catalog if that has published it, and nil for a missing one.
func (l *Ledger) format1Contents(ctx context.Context) ([][]byte, error) {
	present, err := Format1Records.List(ctx, l.Blobs)
	if err != nil {
		return nil, err
	}
	watermarks, err := format1Watermarks.List(ctx, l.Blobs)
	if err != nil {
		return nil, err
	}
	copies, err := l.format1Copies(ctx, `number <= (SELECT published FROM ledger)`)
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(present))
	for i, number := range present {
		keys[i] = Format1Records.Key(number)
	}
	read, err := blobstore.ReadAll(ctx, l.Blobs, keys)
	if err != nil {
		return nil, err
	}
	newest := slices.Max(slices.Concat(present, watermarks, slices.Collect(maps.Keys(copies)), []int{0}))
	contents := make([][]byte, newest)
	for i, number := range present {
		contents[number-1] = read[i]
	}
	for number, sealed := range copies {
		contents[number-1] = sealed
	}
	if last := len(contents) - 1; last >= 0 && bytes.Equal(contents[last], format1End) {
		return contents[:last], nil
	}
	return contents, nil
}

func (l *Ledger) format1Copies(ctx context.Context, condition string) (map[int][]byte, error) {
	type row struct {
		number int
		sealed []byte
	}
	rows, err := catalog.All(ctx, l.spare, func(r *row) []any { return []any{&r.number, &r.sealed} },
		`SELECT number, record FROM stack_records WHERE record IS NOT NULL AND `+condition)
	copies := make(map[int][]byte, len(rows))
	for _, r := range rows {
		copies[r.number] = r.sealed
	}
	return copies, err
}

// fenceFormat1 stops the servers of format 1 after the records that have been read.
func (r *Reading) fenceFormat1(ctx context.Context) error {
	if !r.Format1 {
		return nil
	}
	err := r.ledger.putFormat1(ctx, r.format1Newest+1, format1End)
	if errors.Is(err, ErrStale) {
		return fault.Conflict.Errorf("a server is still writing to these blobs: stop it, and run this again")
	}
	return err
}

// putFormat1 fails with [ErrStale] if the blobs have another record of that number.
func (l *Ledger) putFormat1(ctx context.Context, number int, content []byte) error {
	key := Format1Records.Key(number)
	if err := blobstore.Ensure(ctx, l.Blobs, key, content); err != nil {
		return err
	}
	stored, err := blobstore.Read(ctx, l.Blobs, key)
	if err == nil && !bytes.Equal(stored, content) {
		return ErrStale
	}
	return err
}

// format1Garbage returns the keys that format 1 has left, apart from its end.
func (l *Ledger) format1Garbage(ctx context.Context) ([]string, error) {
	var garbage []string
	for _, series := range []blobstore.Series{format1Watermarks, Format1Records} {
		numbers, err := series.List(ctx, l.Blobs)
		if err != nil {
			return nil, err
		}
		slices.Sort(numbers)
		if series == Format1Records {
			numbers = numbers[:max(0, len(numbers)-1)]
		}
		for _, number := range numbers {
			garbage = append(garbage, series.Key(number))
		}
	}
	return garbage, nil
}
