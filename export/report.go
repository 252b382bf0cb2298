package export

import (
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/internal/stack"
)

// A Report says what was done with each stack, or in a dry run would be.
type Report struct {
	DryRun bool          `json:"dryRun"`
	Stacks []StackReport `json:"stacks"`
	Notes  []string      `json:"notes,omitempty"`
	// Gaps name the places that may have more stacks, and could not be read.
	Gaps []string `json:"gaps,omitempty"`
}

// An Outcome is what became of a stack.
type Outcome string

// A stack is Skipped for something that a person can resolve, such as a lock.
const (
	Copied    Outcome = "copied"
	Unchanged Outcome = "unchanged"
	Skipped   Outcome = "skipped"
	Failed    Outcome = "failed"
)

// A StackReport counts what was copied and checked of one stack.
type StackReport struct {
	Stack   string     `json:"stack"`
	Tool    stack.Tool `json:"tool,omitempty"`
	Deleted bool       `json:"deleted,omitempty"`
	Outcome Outcome    `json:"outcome"`
	// From says where the stack came from, and Address where Terraform finds it now.
	From    string `json:"from,omitempty"`
	Address string `json:"address,omitempty"`
	// Backend takes the place of Address for a Terraform workspace. It is the block that keeps terraform.workspace.
	Backend  string `json:"backend,omitempty"`
	Versions int    `json:"versions"`
	Objects  int    `json:"objects,omitempty"`
	Bytes    int64  `json:"bytes,omitempty"`
	// Secrets counts the secrets that were encrypted anew.
	Secrets int `json:"secrets,omitempty"`
	// Problems are what is missing from the copy. Notes are what is left for a person to do or know.
	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// Describe says which stack the report is about.
func (r *StackReport) Describe(row stack.Row) {
	r.Stack = row.Name.String()
	r.Tool = row.Tool
	r.Deleted = row.Deleted()
}

// Problemf adds a problem.
func (r *StackReport) Problemf(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

// Notef adds a note.
func (r *StackReport) Notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// CountObject counts one object of the given size.
func (r *StackReport) CountObject(size int64) {
	r.Objects++
	r.Bytes += size
}

// Complete reports whether everything arrived.
func (r Report) Complete() bool {
	return len(r.Gaps) == 0 && !slices.ContainsFunc(r.Stacks, func(s StackReport) bool { return len(s.Problems) > 0 })
}

// Total adds up the counts of all stacks.
func (r Report) Total() StackReport {
	var total StackReport
	for _, s := range r.Stacks {
		total.Versions += s.Versions
		total.Objects += s.Objects
		total.Bytes += s.Bytes
		total.Secrets += s.Secrets
	}
	return total
}

// Count returns the number of stacks with an outcome.
func (r Report) Count(outcome Outcome) int {
	count := 0
	for _, s := range r.Stacks {
		if s.Outcome == outcome {
			count++
		}
	}
	return count
}

// Problems returns the problems of all stacks, each with its stack's name.
func (r Report) Problems() []string {
	var all []string
	for _, s := range r.Stacks {
		for _, problem := range s.Problems {
			all = append(all, s.Stack+": "+problem)
		}
	}
	return all
}

// Troubled returns the names of the stacks that have problems.
func (r Report) Troubled() []string {
	var names []string
	for _, s := range r.Stacks {
		if len(s.Problems) > 0 {
			names = append(names, s.Stack)
		}
	}
	return names
}

// Summary is the report in one line, for the audit log.
func (r Report) Summary() string {
	return fmt.Sprintf("%d stacks, %d versions, complete: %t", r.Count(Copied), r.Total().Versions, r.Complete())
}
