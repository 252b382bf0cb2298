package sealed

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Selection is the stacks of a source that a job is about.
type Selection struct {
	Stacks []stack.Row

	// elsewhere says which names the source leaves to other stores.
	elsewhere registry.Ownership
	pattern   stack.Pattern
	// leftOut has the source's other stacks.
	leftOut map[uuid.UUID]stack.Row
}

// Select returns the stacks that match a pattern. It leaves out the stacks that have moved, whose old states would
// pass for current ones.
func Select(ctx context.Context, source stream.Sealed, pattern stack.Pattern) (Selection, error) {
	all, err := source.Stacks(ctx)
	if err != nil {
		return Selection{}, err
	}
	elsewhere, err := source.Ownership(ctx)
	if err != nil {
		return Selection{}, err
	}
	rows, err := job.Select(pattern, all, job.RowName)
	if err != nil {
		return Selection{}, err
	}
	for _, move := range elsewhere.Moves {
		rows = slices.DeleteFunc(rows, func(row stack.Row) bool { return move.Pattern.Matches(row.Name) })
		if len(rows) == 0 {
			return Selection{}, fault.Restricted.Errorf("there is no stack left here: %s", move)
		}
	}

	leftOut := map[uuid.UUID]stack.Row{}
	for _, row := range all {
		leftOut[row.ID] = row
	}
	for _, row := range rows {
		delete(leftOut, row.ID)
	}
	return Selection{Stacks: rows, elsewhere: elsewhere, pattern: pattern, leftOut: leftOut}, nil
}

// Elsewhere returns the names that a store of the selected stacks must leave to others. The former names of the stacks
// that are left out are among them: a job that still uses one must not find an empty state.
func (s Selection) Elsewhere() registry.Ownership {
	elsewhere := s.elsewhere
	former := slices.Clone(elsewhere.FormerNames)
	for _, row := range s.leftOut {
		former = append(former, row.FormerNames...)
	}
	slices.Sort(former)
	elsewhere.FormerNames = slices.Compact(former)
	return elsewhere
}

// Notes says which stacks were left out because they have moved.
func (s Selection) Notes() []string {
	var notes []string
	for _, move := range s.elsewhere.Moves {
		notes = append(notes, move.String()+", and is left out")
	}
	return notes
}

// CheckSecrets reports a problem if the stack's secrets are under the key of a stack that is left out.
func (s Selection) CheckSecrets(contents *Contents, report *export.StackReport) {
	if keyOwner, isLeftOut := s.leftOut[contents.Head.State.SecretsStack]; isLeftOut {
		report.Problemf("its secrets are under the key of %s, which is left out", keyOwner.Name)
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
