// Package stream declares the two forms in which histories travel. Between stores and backups they stay [Sealed], so
// deltas stay deltas and nothing is decoded. To and from everything else they are a [History] of plain entries.
package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/stack"
)

// Found is all that a source has.
type Found struct {
	Stacks []Stack
	// Gaps name the places that may have more stacks, and could not be read. Notes are for the report.
	Gaps, Notes []string
}

// A Workspace is what the Terraform code of a stack may know it by.
type Workspace struct {
	// Name is empty where the source has no workspaces.
	Name string
	// Family is the same for all the workspaces of one configuration, where the source can tell.
	Family string
	// IsHosted is set where a cloud or remote block selects the workspace by that name.
	IsHosted bool
}

// A Stack is one that a source has found.
type Stack struct {
	Name stack.Name
	Tool stack.Tool
	// Place says where it is, without credentials.
	Place string
	// Key is the short form of Place by which a person can give a Terraform state another name.
	Key       string
	Workspace Workspace
	Open      func(context.Context) (History, error)
	// Lock, unless nil, stops the stack's writers at the source and shows them a message.
	Lock func(ctx context.Context, message string) (unlock func(context.Context) error, _ error)
}

// A History is what a stack has been through, oldest first. Its last entry is its current state.
type History struct {
	Tags  stack.Tags
	Index []Mark
	// HasSecrets is set if an entry has Secrets. Only a store can tell that in advance.
	HasSecrets bool
	// Notes are for the report of whatever copies the history.
	Notes []string
	// Gaps say what else the stack has at the source, which cannot be had.
	Gaps []string
	// Read returns the entry of a mark. A source that is a stream can only go forward.
	Read func(ctx context.Context, index int) (Entry, error)
	// Reveal decrypts the ciphertexts that the stack's key at the source opens. Reveal is nil for a source that holds
	// no key.
	Reveal func(ctx context.Context, ciphertexts []string) (Secrets, error)
}

// A Mark stands for an entry that has not been read.
type Mark struct {
	// Key is the same each time that the source is read, and is no other entry's.
	Key string `json:"key"`
	// At is zero where the source cannot tell without reading the entry.
	At time.Time `json:"at,omitzero"`
}

// An Entry is one version.
type Entry struct {
	// Version has no objects, and its number is 0 where the source has none.
	Version history.Version
	// State is nil where the source has lost it.
	State  []byte
	Events []byte
	// Secrets opens the ciphertexts, in the state and the config, that only the source's server could. Secrets is
	// nil where the client holds the key, and the ciphertexts then pass untouched.
	Secrets Secrets
	// Problems say which parts of the entry could not be read.
	Problems []string
}

// NewPulumiStack is the only entry of a Pulumi stack that has never been updated.
func NewPulumiStack(state *pulumistate.State) Entry {
	return Entry{Version: history.Version{Kind: history.KindCreate, Result: history.Succeeded}, State: state.Text()}
}

// Failing returns the Open of a stack that is known to be unreadable.
func Failing(err error) func(context.Context) (History, error) {
	return func(context.Context) (History, error) { return History{}, err }
}

// ErrWithheld is among the errors of a Read whose state the source has, or may have, and does not give out. The entry
// that comes with the error has all but that state.
var ErrWithheld = errors.New("the state is withheld")

type withheld struct{ error }

func (w withheld) Unwrap() []error { return []error{w.error, ErrWithheld} }

// Withheld marks err with [ErrWithheld], and keeps its text.
func Withheld(err error) error { return withheld{err} }

// ServedState returns the entry of a Terraform state that a server has sent. Text that is no state may be a proxy's
// page, and so counts as withheld.
func ServedState(version history.Version, where string, text []byte) (Entry, error) {
	if _, err := tfstate.Parse(text); err != nil {
		return Entry{Version: version}, Withheld(fmt.Errorf("%s: %w", where, err))
	}
	return Entry{Version: version, State: text}, nil
}

// TerraformWrite returns the version of a write that an author made at some time.
func TerraformWrite(author string, at time.Time) history.Version {
	return history.Version{Kind: history.KindWrite, Result: history.Saved, Author: author, EndedAt: at}
}
