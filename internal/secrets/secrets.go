// Package secrets is Pulumi's secrets service: it encrypts and decrypts values under a stack's key.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/update"
)

// outputsLinger is how long a secret output still decrypts after an update has replaced it. The CLI reads outputs
// and decrypts them in two requests.
const outputsLinger = 2 * time.Minute

// Service serves the secrets of one store.
type Service struct {
	db        *catalog.DB
	finder    *lookup.Finder
	states    *states.Reader
	replayer  *update.Replayer
	committer *change.Committer
}

// New returns the service.
func New(
	db *catalog.DB, finder *lookup.Finder, states *states.Reader, replayer *update.Replayer,
	committer *change.Committer,
) *Service {
	return &Service{db: db, finder: finder, states: states, replayer: replayer, committer: committer}
}

// Encrypt seals values under a Pulumi stack's key.
func (s *Service) Encrypt(ctx context.Context, caller auth.Caller, name stack.Name, values [][]byte) ([][]byte, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.Encrypt, lookup.Pulumi(name), countValues(values))
	if err != nil {
		return nil, err
	}
	// The client keeps the result, and finding the stack has waited until its key is durable.
	ciphertexts := make([][]byte, len(values))
	for i, plain := range values {
		ciphertexts[i] = found.Keys.EncryptSecret(plain)
	}
	return ciphertexts, nil
}

// Decrypt opens all the values or none: the CLI crashes on an answer with gaps.
func (s *Service) Decrypt(ctx context.Context, caller auth.Caller, name stack.Name, values [][]byte) ([][]byte, error) {
	action := audit.Decrypt
	if !caller.Can(action, name) && caller.Can(audit.DecryptOutputs, name) {
		action = audit.DecryptOutputs
	}
	found, err := s.finder.Find(ctx, caller, action, lookup.Pulumi(name))
	if err != nil {
		return nil, err
	}
	if action == audit.DecryptOutputs {
		areOutputs, err := s.areOutputs(ctx, found, values)
		if err != nil {
			return nil, err
		}
		if !areOutputs {
			return nil, auth.Authorize(ctx, s.db, caller, audit.Decrypt, name)
		}
	}
	entry := audit.About(found.Row, caller.Actor, action, countValues(values))
	if err := audit.WriteAlone(ctx, s.db, entry); err != nil {
		return nil, err
	}
	plaintexts := make([][]byte, len(values))
	for i, sealed := range values {
		plain, opens := found.Keys.DecryptSecret(sealed)
		if !opens {
			return nil, fault.Invalid.Errorf("secret %d of %d does not open with the key of stack %s: it is damaged, "+
				"or was encrypted for another stack, such as a deleted one of the same name", i+1, len(values), name)
		}
		plaintexts[i] = plain
	}
	return plaintexts, nil
}

// NoteDecryption audits the CLI's word that it showed secrets, which it may have decrypted by itself.
func (s *Service) NoteDecryption(ctx context.Context, caller auth.Caller, name stack.Name) error {
	_, err := s.finder.FindToRead(ctx, caller, audit.ShowSecrets, lookup.Pulumi(name), "")
	return err
}

func countValues(values [][]byte) string { return fmt.Sprintf("values: %d", len(values)) }

// areOutputs reports whether each of the ciphertexts is in the stack's outputs, or was a moment ago.
func (s *Service) areOutputs(ctx context.Context, of lookup.Stack, ciphertexts [][]byte) (bool, error) {
	now, err := s.db.Now(ctx)
	if err != nil {
		return false, err
	}
	current, _, err := s.replayer.State(ctx, of, 0, states.Origin{})
	if err != nil {
		return false, err
	}
	others := exceptOutputs(slices.Clone(ciphertexts), current)
	for number := of.Head.Number; len(others) > 0 && number > 0; number-- {
		state, version, err := s.states.Pulumi(ctx, of, number, states.Origin{})
		if errors.Is(err, fault.Gone) {
			break
		}
		if err != nil {
			return false, err
		}
		others = exceptOutputs(others, state)
		if now.Sub(version.EndedAt) > outputsLinger {
			break
		}
	}
	return len(others) == 0, nil
}

func exceptOutputs(ciphertexts [][]byte, state *pulumistate.State) [][]byte {
	outputs := map[string]bool{}
	for _, ciphertext := range state.OutputCiphertexts() {
		outputs[string(ciphertext)] = true
	}
	return slices.DeleteFunc(ciphertexts, func(ciphertext []byte) bool { return outputs[string(ciphertext)] })
}
