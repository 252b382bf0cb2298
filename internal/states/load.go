// Package states reads a stack's stored states: parsed, adapted to the client that asks, or as an inventory. It also
// describes a new state for its version. The use cases that call it have authorised the read.
package states

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Reader reads the states of one store.
type Reader struct {
	db      *catalog.DB
	ring    *encryption.Ring
	history *history.History
}

// NewReader returns the reader.
func NewReader(db *catalog.DB, ring *encryption.Ring, history *history.History) *Reader {
	return &Reader{db: db, ring: ring, history: history}
}

// Version returns one of a stack's versions.
func (r *Reader) Version(ctx context.Context, of lookup.Stack, number int) (history.Version, error) {
	return history.Get(ctx, r.db, of.Keys, of.Row, number)
}

// Pulumi returns a version's Pulumi state, adapted to the stack's present name and to origin.
func (r *Reader) Pulumi(
	ctx context.Context, of lookup.Stack, number int, origin Origin,
) (*pulumistate.State, history.Version, error) {
	version, err := r.Version(ctx, of, number)
	if err != nil {
		return nil, version, err
	}
	state, err := read(ctx, r, of, version, pulumistate.ParseStored)
	if err != nil {
		return nil, version, err
	}
	state, err = r.Adapt(ctx, of.Row, state, version.State, origin)
	return state, version, err
}

// PulumiText is [Reader.Pulumi] for the text alone. Most states need no adapting, and so no parsing.
func (r *Reader) PulumiText(ctx context.Context, of lookup.Stack, number int, origin Origin) ([]byte, error) {
	version, err := r.Version(ctx, of, number)
	if err != nil {
		return nil, err
	}
	text, err := r.history.Read(ctx, of.Keys, version)
	if err != nil {
		return nil, err
	}
	fits, err := r.fits(ctx, of.Row, text, version.State, origin)
	if err != nil {
		return nil, err
	}
	if fits {
		return text, nil
	}
	state, err := pulumistate.ParseStored(text)
	if err != nil {
		return nil, fault.Within(AsDamage(err), "%s", version)
	}
	state, err = r.Adapt(ctx, of.Row, state, version.State, origin)
	if err != nil {
		return nil, err
	}
	return state.Text(), nil
}

// Terraform returns a version's Terraform state.
func (r *Reader) Terraform(ctx context.Context, of lookup.Stack, version history.Version) (*tfstate.State, error) {
	return read(ctx, r, of, version, tfstate.Parse)
}

func read[State any](
	ctx context.Context, r *Reader, of lookup.Stack, version history.Version, parse func([]byte) (*State, error),
) (*State, error) {
	text, err := r.history.Read(ctx, of.Keys, version)
	if err != nil {
		return nil, err
	}
	state, err := parse(text)
	if err != nil {
		return nil, fault.Within(AsDamage(err), "%s", version)
	}
	return state, nil
}

// AsDamage makes sure that a bad stored state is not blamed on whoever asks for it.
func AsDamage(parseError error) error {
	return fault.Corrupt.Errorf("the stored state cannot be read: %v", parseError)
}

// Adapt gives a stored Pulumi state the stack's present name, and the secrets service that a client at origin needs.
func (r *Reader) Adapt(
	ctx context.Context, row stack.Row, state *pulumistate.State, content history.Content, origin Origin,
) (*pulumistate.State, error) {
	state = state.Renamed(HomeOf(content.Name), HomeOf(row.Name))
	if content.SecretsStack == uuid.Nil {
		return state, nil
	}
	stored, _ := state.SecretsService()
	service, err := r.serviceFor(ctx, row, stored, content, origin)
	if err != nil {
		return nil, err
	}
	return state.WithSecretsService(service), nil
}

// fits reports whether [Reader.Adapt] would leave a state as it is.
func (r *Reader) fits(
	ctx context.Context, row stack.Row, text []byte, content history.Content, origin Origin,
) (bool, error) {
	if content.Name != row.Name {
		return false, nil
	}
	if content.SecretsStack == uuid.Nil {
		return true, nil
	}
	stored, _ := pulumistate.SecretsServiceIn(text)
	wanted, err := r.serviceFor(ctx, row, stored, content, origin)
	return wanted == stored, err
}

// serviceFor returns what a client must be told in place of the secrets service that a state names.
func (r *Reader) serviceFor(
	ctx context.Context, row stack.Row, service pulumistate.SecretsService, content history.Content, origin Origin,
) (pulumistate.SecretsService, error) {
	service.URL = origin.inPlaceOf(service.URL)
	keeper := row
	if content.SecretsStack != row.ID {
		var err error
		keeper, err = registry.ByID(ctx, r.db, content.SecretsStack)
		if errors.Is(err, fault.Gone) {
			return service, nil // The keeper was purged, and the name in the state is all that is left.
		}
		if err != nil {
			return service, err
		}
	}
	service.Org, service.Project, service.Stack = keeper.Name.Org, keeper.Name.Project, keeper.Name.Stack
	return service, nil
}
