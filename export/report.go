package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Report says what was done with each stack, or in a dry run would be.
type Report struct {
	DryRun bool          `json:"dryRun"`
	Stacks []StackReport `json:"stacks"`
	Notes  []string      `json:"notes,omitempty"`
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
	Stack   string       `json:"stack"`
	Tool    catalog.Tool `json:"tool,omitempty"`
	Deleted bool         `json:"deleted,omitempty"`
	Outcome Outcome      `json:"outcome"`
	// From and Address say where it came from, and where Terraform finds it now.
	From     string `json:"from,omitempty"`
	Address  string `json:"address,omitempty"`
	Versions int    `json:"versions"`
	Objects  int    `json:"objects,omitempty"`
	Bytes    int64  `json:"bytes,omitempty"`
	// Secrets counts those that were encrypted anew.
	Secrets int `json:"secrets,omitempty"`
	// Problems are what is missing from the copy. Notes are what is left for a person to do or know.
	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

func (r *StackReport) describe(stack catalog.Stack) {
	r.Stack, r.Tool, r.Deleted = stack.Name.String(), stack.Tool, stack.Deleted()
}

func (r *StackReport) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

func (r *StackReport) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *StackReport) conclude(err error) {
	if err == nil {
		r.Outcome = cmp.Or(r.Outcome, Copied)
		return
	}
	r.problem("%v", err)
	r.Outcome, r.Versions, r.Objects, r.Bytes, r.Secrets = Failed, 0, 0, 0, 0
	if errors.Is(err, fault.Conflict) || errors.Is(err, fault.Restricted) {
		r.Outcome = Skipped
	}
}

// Complete reports whether everything arrived.
func (r Report) Complete() bool {
	return !slices.ContainsFunc(r.Stacks, func(stack StackReport) bool { return len(stack.Problems) > 0 })
}

// Total adds up the counts of all stacks.
func (r Report) Total() (total StackReport) {
	for _, s := range r.Stacks {
		total.Versions, total.Objects, total.Bytes, total.Secrets = total.Versions+s.Versions, total.Objects+s.Objects, total.Bytes+s.Bytes, total.Secrets+s.Secrets
	}
	return total
}

// Count returns the number of stacks with an outcome.
func (r Report) Count(outcome Outcome) (count int) {
	for _, stack := range r.Stacks {
		if stack.Outcome == outcome {
			count++
		}
	}
	return count
}

// Problems returns those of all stacks, each with its stack's name.
func (r Report) Problems() (all []string) {
	for _, stack := range r.Stacks {
		for _, problem := range stack.Problems {
			all = append(all, stack.Stack+": "+problem)
		}
	}
	return all
}

func (r Report) summary() string {
	return fmt.Sprintf("%d stacks, %d versions, complete: %t", r.Count(Copied), r.Total().Versions, r.Complete())
}
