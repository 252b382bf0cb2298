package eject

import (
	"context"
	"crypto/sha256"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/passphrase"
	"github.com/statekeep/statekeep/export/internal/stackconfig"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
)

var errNoPassphrase = fault.Invalid.Errorf(
	"its secrets need a new key: set PULUMI_CONFIG_PASSPHRASE to something that is not empty")

// deriveKey takes the salt from the store's ID, so that a second run writes the same bytes.
func deriveKey(secret string, storeID uuid.UUID) (*passphrase.Key, error) {
	if secret == "" {
		return nil, errNoPassphrase
	}
	salt := sha256.Sum256(storeID[:])
	return passphrase.New(secret, salt[:passphrase.SaltSize])
}

// readUnderPassphrase returns an entry whose service secrets are encrypted under the passphrase.
func (e *ejection) readUnderPassphrase(ctx context.Context, h stream.History, index int) (stream.Entry, error) {
	entry, err := h.Read(ctx, index)
	if err != nil {
		return entry, err
	}
	if entry.Secrets == nil {
		return entry, nil
	}
	key, err := e.key()
	if err != nil {
		return entry, err
	}
	state, err := pulumistate.Parse(entry.State)
	if err != nil {
		return entry, err
	}
	problems, err := entry.CheckSecrets(state, index == len(h.Index)-1)
	if err != nil {
		return entry, err
	}
	entry.Problems = append(entry.Problems, problems...)
	state, entry.Version.Program.Config, err = entry.Reseal(state, key.Encrypt)
	if err != nil {
		return entry, err
	}
	entry.State = state.WithPassphrase(key.Salt()).Text()
	return entry, nil
}

// rekeyConfig puts the secrets in a Pulumi stack's config files under the passphrase.
func (e *ejection) rekeyConfig(ctx context.Context, source *stackSource, report *export.StackReport) {
	name := source.opened.Name
	head := source.versions[len(source.versions)-1]
	if !stream.MayUseService(head) {
		report.Notef("its secrets stay under its own passphrase or key")
		return
	}
	// With no secret, no file and no passphrase, nothing suggests that the stack needs a key.
	if !stream.UsesService(head) && !e.configs.HasFiles(name) && e.settings.Passphrase == "" {
		return
	}
	key, err := e.key()
	if err != nil {
		report.Problemf("its config file: %v", err)
		return
	}
	checkSalt := func(salt string) error {
		if salt == key.Salt() || !stream.UsesService(head) {
			return nil
		}
		if _, err := passphrase.Open(e.settings.Passphrase, salt); err != nil {
			return errors.New("it is under another passphrase than the state that was written: " +
				"use that one, or get the file back from git")
		}
		return nil
	}
	e.configs.Rekey(ctx, name, stackconfig.Rekeying{
		Reveal:    source.reveal,
		Seal:      stream.Sealer(key.Encrypt).SealAll,
		Salt:      key.Salt(),
		CheckSalt: checkSalt,
		Need:      "needs the passphrase's salt, and its secrets encrypted anew",
		DryRun:    e.DryRun,
	}, report)
}
