package pulumistate

import (
	"fmt"
	"slices"
	"time"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// Stamp is what a replayed state's manifest says of its making.
type Stamp struct {
	Time       time.Time
	CLIVersion string
}

// Replayed is the outcome of [Replay].
type Replayed struct {
	State *State
	// Dangling counts references to resources that neither the base nor the journal has. They are passed over,
	// since the rest of the journal is the only trace of what the update did.
	Dangling int
	// Holes reports whether the sequence numbers skip any.
	Holes bool
	// Vanished is the loss of the resources that a refresh found to be gone, whatever the update did next.
	Vanished checkpoint.Loss
}

// Replay applies an update's journal batches, in any order and with repeats, to the state that it started from.
// It takes time in proportion to their size.
func Replay(base *State, batches [][]byte, stamp Stamp) (Replayed, error) {
	entries, err := orderedEntries(batches)
	if err != nil {
		return Replayed{}, err
	}
	r := &replayer{features: featureTracker{inherited: base.Features}}
	r.rebase(base.Deployment)
	for _, e := range entries {
		if err := r.apply(&e.Fields); err != nil {
			return Replayed{}, fmt.Errorf("journal entry %d: %w", e.Fields.SequenceID, err)
		}
	}
	body, features, err := r.materialize()
	if err != nil {
		return Replayed{}, err
	}
	body.Manifest.Version = stamp.CLIVersion
	body.Manifest.Magic = magic(stamp.CLIVersion)
	manifest := rawjson.Members(nil).
		Set("time", rawjson.Encode(stamp.Time)).
		Set("magic", rawjson.Encode(body.Manifest.Magic)).
		Set("version", rawjson.Encode(body.Manifest.Version))

	members := rawjson.Members(r.base.Text).Set("manifest", manifest.Text())
	return Replayed{
		State:    assemble(base.text, schemaFor(features), features, body, members),
		Dangling: r.dangling,
		Vanished: base.lossOf(r.vanished),
		Holes:    len(entries) > 0 && entries[len(entries)-1].Fields.SequenceID > int64(len(entries)),
	}, nil
}

// lossOf returns what the state loses with some of its resources.
func (s *State) lossOf(vanished []resource) checkpoint.Loss {
	if len(vanished) == 0 {
		return checkpoint.Loss{}
	}
	type thing struct{ urn, id string }
	isGone := map[thing]bool{}
	for _, r := range vanished {
		isGone[thing{string(r.Fields.URN), r.Fields.ID}] = true
	}
	before := s.Inventory(nil)
	after := before
	after.Resources = slices.DeleteFunc(slices.Clone(before.Resources), func(r checkpoint.Resource) bool {
		return isGone[thing{r.Address, r.ID}]
	})
	return checkpoint.Lost(before, after)
}

type replayer struct {
	base  rawjson.Kept[deployment]
	old   []*slot         // the base's resources, by index
	fresh []*slot         // resources that this update produced, in order
	byOp  map[int64]*slot // the same, by the operation that produced them

	begun      []*entryFields
	open       map[int64]*entryFields // operations that have begun and not ended
	extensions map[string]rawjson.Value
	refreshed  bool
	features   featureTracker
	dangling   int
	vanished   []resource
}

// A slot is a place in the list of resources, and what the journal has done to it.
type slot struct {
	resource            resource
	dropped             bool
	toDelete, toReplace bool
	// superseded is set once an entry has replaced a base resource. Pulumi emits that state as it is, without marks.
	superseded bool
}

func (s *slot) current() resource {
	r := s.resource
	if s.toDelete && !s.superseded {
		r = markedForDeletion(r)
	}
	if s.toReplace && !s.superseded {
		r = markedForReplacement(r)
	}
	return r
}

// rebase starts afresh from base.
func (r *replayer) rebase(base rawjson.Kept[deployment]) {
	r.setBase(base)
	r.fresh = nil
	r.byOp = map[int64]*slot{}
	r.begun = nil
	r.open = map[int64]*entryFields{}
	r.extensions = map[string]rawjson.Value{}
}

func (r *replayer) setBase(base rawjson.Kept[deployment]) {
	r.base = base
	r.old = make([]*slot, len(base.Fields.Resources))
	for i, res := range base.Fields.Resources {
		r.old[i] = &slot{resource: res}
	}
}

func (r *replayer) apply(e *entryFields) error {
	r.features.byteString = r.features.byteString || e.RequiresByteString
	switch *e.Kind {
	case kindBegin:
		r.begun = append(r.begun, e)
		r.open[e.OperationID] = e
	case kindSuccess:
		delete(r.open, e.OperationID)
		r.succeed(e)
	case kindFailure:
		delete(r.open, e.OperationID)
	case kindRefreshSuccess:
		delete(r.open, e.OperationID)
		r.refreshed = true
		if e.State.Text == nil {
			r.drop(e)
		} else {
			r.replace(e)
		}
	case kindOutputs:
		if e.State.Text != nil {
			r.replace(e)
		}
	case kindWrite:
		r.setBase(e.NewBase)
	case kindSecretsManager:
		r.base.Fields.Secrets = e.Secrets
	case kindSnippets:
		r.base.Fields.Snippets = e.Snippets
	case kindExtension:
		r.extensions[e.ExtensionRef] = e.Extension
	case kindRebuiltBase:
		body, _, err := r.materialize()
		if err != nil {
			return err
		}
		r.rebase(rawjson.Kept[deployment]{Fields: body, Text: r.base.Text})
	case kindMigration:
		return r.migrate(e.migration)
	}
	return nil
}

func (r *replayer) succeed(e *entryFields) {
	if e.State.Text != nil {
		produced := &slot{resource: e.State}
		r.fresh = append(r.fresh, produced)
		r.byOp[e.OperationID] = produced
	}
	r.drop(e)
	r.withOld(e.DeleteOld, func(s *slot) { s.toDelete = true })
	r.withNew(e.DeleteNew, func(s *slot) { s.toDelete = true })
	r.withOld(e.PendingReplacementOld, func(s *slot) { s.toReplace = true })
	r.withNew(e.PendingReplacementNew, func(s *slot) { s.toReplace = true })
	r.refreshed = r.refreshed || e.IsRefresh
}

func (r *replayer) drop(e *entryFields) {
	drop := func(s *slot) {
		if e.vanishes() && !s.dropped {
			r.vanished = append(r.vanished, s.resource)
		}
		s.dropped = true
	}
	r.withOld(e.RemoveOld, drop)
	r.withNew(e.RemoveNew, drop)
}

func (r *replayer) replace(e *entryFields) {
	r.withOld(e.RemoveOld, func(s *slot) {
		s.resource = e.State
		s.superseded = true
	})
	r.withNew(e.RemoveNew, func(s *slot) { *s = slot{resource: e.State, dropped: s.dropped} })
}

func (r *replayer) withOld(index *int64, change func(*slot)) {
	switch {
	case index == nil:
	case *index < 0 || *index >= int64(len(r.old)):
		r.dangling++
	default:
		change(r.old[*index])
	}
}

func (r *replayer) withNew(operationID *int64, change func(*slot)) {
	switch {
	case operationID == nil:
	case r.byOp[*operationID] == nil:
		r.dangling++
	default:
		change(r.byOp[*operationID])
	}
}
