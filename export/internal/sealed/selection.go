package sealed

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Selection is the stacks of a source that a job is about.
type Selection struct {
	Stacks []catalog.Stack
	// Elsewhere says which names the source leaves to other stores.
	Elsewhere catalog.Bounds

	pattern catalog.Pattern
	// leftOut has the source's other stacks.
	leftOut map[uuid.UUID]catalog.Name
}

// Select returns the stacks that match a pattern. It leaves out the stacks that have moved, whose old states would
// pass for current ones.
func Select(ctx context.Context, source stream.Sealed, pattern catalog.Pattern) (Selection, error) {
	all, err := source.Stacks(ctx)
	if err != nil {
		return Selection{}, err
	}
	elsewhere, err := source.Bounds(ctx)
	if err != nil {
		return Selection{}, err
	}
	rows, err := job.Select(pattern, all, job.RowName)
	if err != nil {
		return Selection{}, err
	}
	for _, move := range elsewhere.Moves {
		rows = slices.DeleteFunc(rows, func(row catalog.Stack) bool { return move.Pattern.Matches(row.Name) })
		if len(rows) == 0 {
			return Selection{}, fault.Restricted.Errorf("there is no stack left here: %s", move)
		}
	}

	leftOut := map[uuid.UUID]catalog.Name{}
	for _, row := range all {
		leftOut[row.ID] = row.Name
	}
	for _, row := range rows {
		delete(leftOut, row.ID)
	}
	return Selection{Stacks: rows, Elsewhere: elsewhere, pattern: pattern, leftOut: leftOut}, nil
}

// Notes says which stacks were left out because they have moved.
func (s Selection) Notes() []string {
	var notes []string
	for _, move := range s.Elsewhere.Moves {
		notes = append(notes, move.String()+", and is left out")
	}
	return notes
}

// CheckSecrets reports a problem if the stack's secrets are under the key of a stack that is left out.
func (s Selection) CheckSecrets(contents *Contents, report *export.StackReport) {
	if keyOwner, isLeftOut := s.leftOut[contents.Head.State.SecretsStack]; isLeftOut {
		report.Problemf("its secrets are under the key of %s, which is left out", keyOwner)
	}
}

// AuditFilter returns a function that keeps only the audit entries that go with the selected stacks. With asStore,
// the stacks are to be a store of their own, which also gets the entries that are about no stack.
func (s Selection) AuditFilter(asStore bool) func(page []audit.Entry) []audit.Entry {
	if asStore && s.pattern.All() {
		return func(page []audit.Entry) []audit.Entry { return page }
	}
	wanted := map[uuid.UUID]bool{uuid.Nil: asStore}
	for _, row := range s.Stacks {
		wanted[row.ID] = true
	}
	return func(page []audit.Entry) []audit.Entry {
		return slices.DeleteFunc(page, func(entry audit.Entry) bool { return !wanted[entry.StackID] })
	}
}
