package history

import (
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
)

// Version is one entry of a stack's history. Its JSON is the sealed metadata, and so is stored format.
type Version struct {
	ID     uuid.UUID `json:"id"`
	Number int       `json:"number"`
	// Refused marks a write that never became the stack's state, and so has no number.
	Refused   bool      `json:"refused,omitempty"`
	Kind      Kind      `json:"kind"`
	Result    Result    `json:"result"`
	Author    string    `json:"author"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt"`
	State     Content   `json:"state"`
	// Flags are about this write; those about the state itself are in State.
	Flags []Flag `json:"flags,omitempty"`
	// Trip explains FlagGuard.
	Trip *Trip `json:"trip,omitempty"`

	Program   Program         `json:"program,omitzero"`
	Changes   map[string]int  `json:"changes,omitempty"`
	Events    uuid.UUID       `json:"events,omitzero"`
	Terraform *TerraformWrite `json:"terraform,omitempty"`
	// Source is set for a version that was made elsewhere.
	Source *Source `json:"source,omitempty"`

	// Unfolded marks an update that is yet to become this version. It may have ended.
	Unfolded bool `json:"-"`
	// Damage is set if the metadata does not open. Only the fields that the catalog has in the clear are then filled.
	Damage error `json:"-"`
}

// A Source says where a version was adopted from, so that a later run can tell what is new there.
type Source struct {
	Place string `json:"place"`
	Key   string `json:"key"`
}

// Content describes a stored state.
type Content struct {
	Object uuid.UUID `json:"object"`
	// Base is the keyframe, if Object is a delta. Stored is the size of Object, and Size that of the state.
	Base   uuid.UUID   `json:"base,omitzero"`
	Stored int64       `json:"stored"`
	Size   int64       `json:"size"`
	Digest pack.Digest `json:"digest"`
	// Name is what the stack was called when the state was written.
	Name      stack.Name `json:"name"`
	Resources int        `json:"resources"`
	Schema    int        `json:"schema,omitempty"`
	// SecretsProvider is its type, a colon, and something that differs from one provider to the next.
	SecretsProvider string `json:"secretsProvider,omitempty"`
	// SecretsStack is the stack of this store whose keys decrypt the state's secrets, if any.
	SecretsStack uuid.UUID `json:"secretsStack,omitzero"`
	Flags        []Flag    `json:"flags,omitempty"`
	// Problem explains FlagIntegrity.
	Problem string `json:"problem,omitempty"`
}

// TerraformWrite is what is known of a write by Terraform or OpenTofu.
type TerraformWrite struct {
	tfstate.Summary

	// LockID is the lock that the writer named. Operation and Who come from that lock, if it is known.
	LockID    string `json:"lockID,omitempty"`
	Operation string `json:"operation,omitempty"`
	Who       string `json:"who,omitempty"`
	// HighestBefore is the highest serial of any earlier version, even one that has been collected.
	HighestBefore uint64 `json:"highestBefore,omitempty"`
	// Finding is the guard's on the run up to this write. Under a lock, it takes effect if no write follows.
	Finding Finding `json:"finding,omitzero"`
}

// Highest returns the highest serial up to this write.
func (w TerraformWrite) Highest() uint64 { return max(w.Serial, w.HighestBefore) }

// A Kind says what made a version.
type Kind string

// Those from KindUpdate to KindRename are also Pulumi's own names.
const (
	KindCreate         Kind = "create" // version 0 of a Pulumi stack
	KindUpdate         Kind = "update"
	KindRefresh        Kind = "refresh"
	KindDestroy        Kind = "destroy"
	KindResourceImport Kind = "resource-import"
	KindImport         Kind = "import"
	KindRename         Kind = "rename"
	KindRollback       Kind = "rollback"
	KindWrite          Kind = "write"   // by Terraform
	KindJournal        Kind = "journal" // refused: a journal that was set aside
)

// A Result says how an update ended.
type Result string

// No stored version is Running: that is for the update that will become the next one.
const (
	Running   Result = "running"
	Succeeded Result = "succeeded"
	Saved     Result = "saved" // by Terraform, which does not say how its run went
	Failed    Result = "failed"
	Cancelled Result = "cancelled"
	Expired   Result = "expired" // another writer took its lease
	Refused   Result = "refused"
)

// IsClean reports whether nothing is known to have gone wrong.
func (r Result) IsClean() bool { return r == Succeeded || r == Saved }

// PulumiKind returns the nearest kind that Pulumi has.
func (v Version) PulumiKind() Kind {
	if v.Kind == KindRollback {
		return KindImport
	}
	return v.Kind
}

// Head returns what a stack's row says of the version while it is the newest.
func (v Version) Head() stack.Head {
	return stack.Head{
		Number: v.Number, ID: v.ID, At: v.EndedAt, Resources: v.State.Resources,
		Encrypted: v.Encrypted(), Unclean: !v.Result.IsClean() || len(v.AllFlags()) > 0,
	}
}

// String names the version in messages.
func (v Version) String() string {
	if v.Refused {
		return "refused write " + v.ID.String()
	}
	return "version " + strconv.Itoa(v.Number)
}

// Encrypted reports whether the client encrypted the state, so that nothing can be seen in it.
func (v Version) Encrypted() bool { return v.Terraform != nil && v.Terraform.Encrypted }

// Counted reports whether the number of its resources is known.
func (v Version) Counted() bool { return !v.Unfolded && !v.Encrypted() }
