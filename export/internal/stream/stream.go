// Package stream declares the two forms in which histories travel. Between stores and backups they stay [Sealed], so
// deltas stay deltas and nothing is decoded. To and from everything else they are a [History] of plain entries.
package stream

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Stack is one that a source has found.
type Stack struct {
	Name stack.Name
	Tool stack.Tool
	// Place says where it is, without credentials.
	Place string
	Open  func(context.Context) (History, error)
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
