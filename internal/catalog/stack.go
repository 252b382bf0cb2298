package catalog

import (
	"context"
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

// Stack is a stack's row. Its JSON is stored format, in the ledger.
type Stack struct {
	ID   uuid.UUID `json:"id"`
	Name Name      `json:"name,omitzero"`
	// FormerName is the address that a Terraform stack was moved away from, which must not read as empty.
	FormerName string `json:"formerName,omitempty"`
	Tool       Tool   `json:"tool,omitempty"`
	Tags       Tags   `json:"tags,omitempty"`
	Head       Head   `json:"head,omitzero"`
	// Pins are the versions that retention spares.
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
	// Encrypted is set if its client encrypted it, so that Resources says nothing.
	Encrypted bool `json:"encrypted,omitempty"`
	// Unclean is set if it did not succeed, or has a flag.
	Unclean bool `json:"unclean,omitempty"`
}

// Deleted reports whether the stack has been deleted. Its history and keys remain until it is purged.
func (s Stack) Deleted() bool { return !s.DeletedAt.IsZero() }

// Pin adds a version to the stack's pins, which stay in order.
func (s *Stack) Pin(number int) {
	if at, pinned := slices.BinarySearch(s.Pins, number); !pinned {
		s.Pins = slices.Insert(s.Pins, at, number)
	}
}

const selectStacks = `SELECT id, org, project, name, tool, tags, head, head_id, head_at, head_resources, head_encrypted, head_unclean,
	pins, complete_from, former_name, created_at, deleted_at, restrictions FROM stacks `

func stackFields(s *Stack) []any {
	return []any{
		&s.ID, &s.Name.Org, &s.Name.Project, &s.Name.Stack, &s.Tool, JSON(&s.Tags),
		&s.Head.Number, &s.Head.ID, &s.Head.At, &s.Head.Resources, &s.Head.Encrypted, &s.Head.Unclean,
		JSON(&s.Pins), &s.CompleteFrom, &s.FormerName, &s.CreatedAt, &s.DeletedAt, JSON(&s.Restrictions),
	}
}

// StackByID returns a stack, deleted or not.
func StackByID(ctx context.Context, q Querier, id uuid.UUID) (Stack, error) {
	return stackByID(ctx, q, id, "")
}

func stackByID(ctx context.Context, q Querier, id uuid.UUID, suffix string) (Stack, error) {
	stack, found, err := One(ctx, q, stackFields, selectStacks+`WHERE id = $1`+suffix, id)
	if err == nil && !found {
		err = fault.Gone.Errorf("stack %s has been purged", id)
	}
	return stack, err
}

// StackByName returns the stack that has the name now, and whether there is one.
func StackByName(ctx context.Context, q Querier, name Name) (Stack, bool, error) {
	return One(ctx, q, stackFields, selectStacks+`WHERE org = $1 AND project = $2 AND name = $3 AND deleted_at IS NULL`,
		name.Org, name.Project, name.Stack)
}

// DeletedStacks returns the stacks that had the name when they were deleted, the latest first.
func DeletedStacks(ctx context.Context, q Querier, name Name) ([]Stack, error) {
	return All(ctx, q, stackFields,
		selectStacks+`WHERE org = $1 AND project = $2 AND name = $3 AND deleted_at IS NOT NULL ORDER BY deleted_at DESC`,
		name.Org, name.Project, name.Stack)
}

// MovedStack returns a stack that was moved away from the name, and whether there is one.
func MovedStack(ctx context.Context, q Querier, name Name) (Stack, bool, error) {
	return One(ctx, q, stackFields, selectStacks+`WHERE former_name = $1 LIMIT 1`, name.String())
}
