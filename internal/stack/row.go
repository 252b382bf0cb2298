// Package stack declares a stack's row, its name, and the patterns that select names. It does no I/O.
package stack

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Tool is the program whose state a stack holds.
type Tool string

// OpenTofu counts as Terraform.
const (
	Pulumi    Tool = "pulumi"
	Terraform Tool = "terraform"
)

// Validate says if there is no such tool.
func (t Tool) Validate() error {
	if t != Pulumi && t != Terraform {
		return fault.Invalid.Errorf("%.50q is not a tool: choose pulumi, or terraform, which stands for OpenTofu too",
			string(t))
	}
	return nil
}

// A Row is what the catalog holds of a stack itself. Its JSON is stored format, in the ledger and in backups.
type Row struct {
	ID          uuid.UUID   `json:"id"`
	Name        Name        `json:"name,omitzero"`
	FormerNames FormerNames `json:"formerName,omitempty"`
	Tool        Tool        `json:"tool,omitempty"`
	Tags        Tags        `json:"tags,omitempty"`
	Head        Head        `json:"head,omitzero"`
	// Pins are the versions that retention spares, in order.
	Pins []int `json:"pins,omitempty"`
	// CompleteFrom is the version from which on none has been removed. A later one that is absent has been lost.
	CompleteFrom int       `json:"completeFrom,omitempty"`
	CreatedAt    time.Time `json:"createdAt,omitzero"`
	DeletedAt    time.Time `json:"deletedAt,omitzero"`
	Restrictions
}

// Head is what a listing needs to know of a stack's newest version. It is zero while there is none.
type Head struct {
	Number    int       `json:"number"`
	ID        uuid.UUID `json:"id"`
	At        time.Time `json:"at"`
	Resources int       `json:"resources"`
	// Encrypted is set if the client encrypted the state, so that Resources says nothing.
	Encrypted bool `json:"encrypted,omitempty"`
	// Unclean is set if the version is known to have ended badly, or has a flag.
	Unclean bool `json:"unclean,omitempty"`
}

// MayHaveResources reports whether the state has resources, or cannot show that it has none.
func (h Head) MayHaveResources() bool { return h.Resources > 0 || h.Encrypted }

// FormerNames are the addresses that a Terraform stack has had. None of them may read as an empty state.
type FormerNames []string

// UnmarshalJSON reads a list, or the single name that format 1 stored.
func (f *FormerNames) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(f))
}

// Deleted reports whether the stack has been deleted. Its history and keys remain until it is purged.
func (r Row) Deleted() bool { return !r.DeletedAt.IsZero() }

// Clone returns a copy that can be edited without touching r.
func (r Row) Clone() *Row {
	r.FormerNames = slices.Clone(r.FormerNames)
	r.Tags = maps.Clone(r.Tags)
	r.Pins = slices.Clone(r.Pins)
	return &r
}

// Rename gives the stack a name. Terraform would read an address that was simply dropped as an empty state, so its
// stacks remember theirs.
func (r *Row) Rename(name Name) {
	former := r.Name.String()
	if r.Tool == Terraform && name != r.Name && !slices.Contains(r.FormerNames, former) {
		r.FormerNames = append(r.FormerNames, former)
	}
	r.Name = name
}

// Pin adds a version to the stack's pins.
func (r *Row) Pin(number int) {
	at, pinned := slices.BinarySearch(r.Pins, number)
	if !pinned {
		r.Pins = slices.Insert(r.Pins, at, number)
	}
}

// Unpin removes a version from the stack's pins.
func (r *Row) Unpin(number int) {
	r.Pins = slices.DeleteFunc(r.Pins, func(pin int) bool { return pin == number })
}

// ErrDeleted returns the error for using the stack once it has been deleted.
func (r Row) ErrDeleted() error {
	return fault.Gone.Errorf("stack %[1]s has been deleted: `statekeep undelete %[1]s` brings it back, and "+
		"`statekeep purge %[1]s` destroys its history", r.Name)
}

// ErrRenamed returns the error for using one of the stack's former names.
func (r Row) ErrRenamed(former Name) error {
	return fault.Gone.Errorf("stack %s is now called %s", former, r.Name)
}
