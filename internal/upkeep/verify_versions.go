package upkeep

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/stack"
)

const (
	stacksAtOnce = 8
	// checkingRoom is shared by the states that are being checked. Many small ones fit in at once, and two large ones.
	checkingRoom = 64 << 20
	leastRoom    = checkingRoom / blobstore.InFlight
	mostRoom     = checkingRoom / 2
)

// A stackHistory is a stack's versions, from the same moment as its head.
type stackHistory struct {
	lookup.Stack
	versions []history.Version
}

func (s *Service) readHistory(ctx context.Context, id uuid.UUID) (stackHistory, error) {
	if err := s.ring.Refresh(ctx); err != nil {
		return stackHistory{}, err
	}
	return catalog.InSnapshot(ctx, s.db, func(q catalog.Querier) (h stackHistory, err error) {
		h.Stack, err = lookup.Read(ctx, q, id)
		if err != nil {
			return h, err
		}
		wrapped, err := encryption.WrappedKeys(ctx, q, id)
		if err != nil {
			return h, err
		}
		h.Keys, err = s.ring.Unwrap(id, wrapped)
		if err != nil {
			return h, err
		}
		h.versions, err = history.All(ctx, q, h.Keys)
		return h, err
	})
}

// A condition is what checking one version found.
type condition struct {
	damage  error // the store has lost something
	unsound error // the state is as it was written, and of no use to its tool
	secrets int
}

func (s *Service) checkVersions(ctx context.Context, h stackHistory, room *semaphore.Weighted) ([]condition, error) {
	conditions := make([]condition, len(h.versions))
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(blobstore.InFlight)
	for i, version := range h.versions {
		checks.Go(func() (err error) {
			size := min(max(version.State.Size, leastRoom), mostRoom)
			if err := room.Acquire(ctx, size); err != nil {
				return err
			}
			defer room.Release(size)
			ctx, endScope := memory.Scope(ctx)
			defer endScope()
			conditions[i], err = s.checkVersion(ctx, h.Stack, version)
			return err
		})
	}
	return conditions, checks.Wait()
}

func (s *Service) checkVersion(ctx context.Context, of lookup.Stack, version history.Version) (condition, error) {
	c, damage := s.openVersion(ctx, of, version)
	if !fault.IsDamage(damage) {
		return c, damage
	}
	// A collection may have removed the version since it was listed.
	_, stays, err := history.ByID(ctx, s.db, of.Keys, version.ID)
	if err != nil || !stays {
		return condition{}, err
	}
	return condition{damage: damage}, nil
}

func (s *Service) openVersion(ctx context.Context, of lookup.Stack, version history.Version) (c condition, err error) {
	switch {
	case of.Tool == stack.Pulumi && !version.Refused:
		c, err = s.openPulumiState(ctx, of.Keys, version)
	case of.Tool == stack.Terraform && !version.Refused:
		c, err = s.openTerraformState(ctx, of.Keys, version)
	default:
		err = s.history.Check(ctx, of.Keys, version)
	}
	if err != nil || version.Events == uuid.Nil {
		return c, err
	}
	_, err = s.history.ReadObject(ctx, of.Keys, encryption.KindEvents, version.Events)
	return c, fault.Within(err, "the events of %s", version)
}

func (s *Service) openTerraformState(
	ctx context.Context, keys *encryption.Keys, version history.Version,
) (condition, error) {
	text, err := s.history.Read(ctx, keys, version)
	if err != nil {
		return condition{}, err
	}
	state, problem := tfstate.Parse(text)
	if problem == nil {
		problem = state.Integrity()
	}
	if problem != nil {
		return condition{unsound: fmt.Errorf("its client would refuse to load it: %w", problem)}, nil
	}
	return condition{}, nil
}

func (s *Service) openPulumiState(
	ctx context.Context, keys *encryption.Keys, version history.Version,
) (condition, error) {
	var c condition
	text, err := s.history.Read(ctx, keys, version)
	if err != nil {
		return c, err
	}
	state, err := pulumistate.Parse(text)
	if err != nil {
		return condition{unsound: err}, nil //nolint:nilerr // The error is the finding.
	}
	if problem := state.Integrity(); problem != nil {
		c.unsound = fmt.Errorf("it fails Pulumi's integrity check: %w", problem)
	}
	ciphertexts := state.Ciphertexts()
	keeper := version.State.SecretsStack
	if keeper == uuid.Nil || len(ciphertexts) == 0 {
		return c, nil
	}
	if keeper != keys.Stack() {
		keys, err = s.ring.Keys(ctx, keeper)
		if fault.IsDamage(err) {
			return condition{unsound: errors.New(
				"its secrets were encrypted for another stack, whose key is gone")}, nil
		}
		if err != nil {
			return c, err
		}
	}
	for _, ciphertext := range ciphertexts {
		if _, opens := keys.DecryptSecret(ciphertext); opens {
			c.secrets++
		}
	}
	if closed := len(ciphertexts) - c.secrets; closed > 0 {
		c.unsound = errors.Join(c.unsound, fmt.Errorf("%d of its %d secrets do not decrypt", closed, len(ciphertexts)))
	}
	return c, nil
}
