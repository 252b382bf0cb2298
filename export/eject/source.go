package eject

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/writers"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/store"
)

// A stackSource reads one stack of a store, as it was at one moment.
type stackSource struct {
	store  *store.Store
	caller auth.Caller
	opened lookup.Stack
	// versions has the refused writes first, since a history ends with the current state.
	versions []history.Version
}

// openStack refuses a stack that is being written: its last version would not be its state.
func openStack(ctx context.Context, from *store.Store, caller auth.Caller, name stack.Name) (*stackSource, error) {
	opened, err := from.Finder.Find(ctx, caller, audit.ExportHistory, lookup.Either(name))
	if err != nil {
		return nil, err
	}
	s, err := catalog.InSnapshot(ctx, from.Catalog, func(q catalog.Querier) (*stackSource, error) {
		current, versions, err := load(ctx, q, opened)
		return &stackSource{store: from, caller: caller, opened: current, versions: versions}, err
	})
	if err != nil {
		return nil, err
	}
	if err := s.checkMayDecrypt(ctx); err != nil {
		return nil, auth.LogDenial(ctx, from.Catalog, err)
	}
	head := s.opened.Head
	hasHead := slices.ContainsFunc(s.versions, func(v history.Version) bool { return v.ID == head.ID })
	if head.ID != uuid.Nil && !hasHead {
		return nil, fault.Missing.Errorf("version %d, the current one, is missing from the catalog", head.Number)
	}
	if first := slices.IndexFunc(s.versions, isRefused); first >= 0 {
		s.versions = slices.Concat(s.versions[first:], s.versions[:first])
	}
	entry := audit.About(s.opened.Row, caller.Actor, audit.ExportHistory, "")
	return s, audit.WriteAlone(ctx, from.Catalog, entry)
}

// load reads a stack again, along with its versions.
func load(ctx context.Context, q catalog.Querier, opened lookup.Stack) (lookup.Stack, []history.Version, error) {
	current, err := opened.Reread(ctx, q)
	if err != nil {
		return current, nil, err
	}
	if writer := writers.Of(current); writer != "" {
		return current, nil, fault.Conflict.Errorf("%s", writer)
	}
	versions, err := history.All(ctx, q, current.Keys)
	return current, versions, err
}

// checkMayDecrypt is needed because service secrets travel under a passphrase that the caller chooses.
func (s *stackSource) checkMayDecrypt(ctx context.Context) error {
	if s.opened.Tool == stack.Pulumi {
		if err := s.caller.Check(audit.Decrypt, s.opened.Name); err != nil {
			return err
		}
	}
	for _, v := range s.versions {
		if err := s.store.States.CheckBorrowedKey(ctx, s.caller, s.opened.Row, v.State.SecretsStack); err != nil {
			return err
		}
	}
	return nil
}

func isRefused(v history.Version) bool { return v.Refused }

func (s *stackSource) dropRefused() { s.versions = slices.DeleteFunc(s.versions, isRefused) }

func (s *stackSource) history() stream.History {
	h := stream.History{
		Tags:       s.opened.Tags,
		HasSecrets: slices.ContainsFunc(s.versions, stream.UsesService),
		Notes:      s.notes(),
		Read:       s.read,
		Reveal:     s.reveal,
	}
	for _, v := range s.versions {
		h.Index = append(h.Index, stream.Mark{Key: v.ID.String(), At: v.EndedAt})
	}
	return h
}

// notes names the holds, which do not travel with a copy.
func (s *stackSource) notes() []string {
	var notes []string
	if hold := s.opened.Hold; hold != nil {
		notes = append(notes, fmt.Sprintf("it was held, because version %d dropped %d of %d resources; the copy is not",
			hold.Bad, hold.Dropped, hold.Of))
	}
	if run := s.opened.Interrupted; run != nil {
		notes = append(notes, "it was held, because a run by "+run.User+" was cut off; the copy is not")
	}
	if doubt := s.opened.Doubt; !doubt.IsZero() {
		notes = append(notes, "it was held, because "+doubt.Reason()+"; the copy is not")
	}
	return notes
}

func (s *stackSource) reveal(_ context.Context, ciphertexts []string) (stream.Secrets, error) {
	return stream.Decrypted(ciphertexts, s.opened.Keys.DecryptSecret), nil
}

// read puts damage in the entry's problems, unless the damage is to the current state.
func (s *stackSource) read(ctx context.Context, index int) (stream.Entry, error) {
	version := s.versions[index]
	entry := stream.Entry{Version: version}
	// These fields mean something only in this store.
	entry.Version.State = history.Content{}
	entry.Version.Events = uuid.Nil
	entry.Version.Source = nil

	if err := s.readState(ctx, version, &entry); err != nil {
		if version.ID == s.opened.Head.ID {
			return entry, err
		}
		return withLoss(entry, err)
	}
	if version.Events == uuid.Nil {
		return entry, nil
	}
	events, err := s.store.History.ReadObject(ctx, s.opened.Keys, encryption.KindEvents, version.Events)
	if err != nil {
		return withLoss(entry, fault.Within(err, "the events of %s", version))
	}
	entry.Events = events
	return entry, nil
}

// withLoss turns an error that says that something is lost into a problem of the entry, and returns any other.
func withLoss(entry stream.Entry, err error) (stream.Entry, error) {
	if !fault.IsDamage(err) && !errors.Is(err, fault.Gone) {
		return entry, err
	}
	entry.Problems = []string{fault.Message(err)}
	return entry, nil
}

// readState sets the entry's state and secrets.
func (s *stackSource) readState(ctx context.Context, version history.Version, entry *stream.Entry) (err error) {
	if s.opened.Tool != stack.Pulumi || version.Refused {
		entry.State, err = s.store.History.Read(ctx, s.opened.Keys, version)
		return err
	}
	state, _, err := s.store.States.Pulumi(ctx, s.opened, version.Number, states.Origin{})
	if err != nil {
		return err
	}
	entry.State = state.Text()
	if !stream.UsesService(version) {
		return nil
	}
	ciphertexts := stream.Ciphertexts(state, version.Program.Config)
	entry.Secrets = stream.Decrypted(ciphertexts, s.opened.Keys.DecryptSecret)
	decrypt, err := s.store.States.Decrypter(ctx, s.caller, s.opened, version.State)
	if err != nil {
		return err
	}
	// A state that was imported from another stack can have its secrets under that stack's key.
	if version.State.SecretsStack != s.opened.ID {
		maps.Copy(entry.Secrets, stream.Decrypted(ciphertexts, decrypt))
	}
	return nil
}
