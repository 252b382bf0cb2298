package upkeep

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/stack"
)

// KeyReport describes the key ring.
type KeyReport struct {
	Generation uint32    `json:"generation"`
	Slots      []KeySlot `json:"slots"`
	// RotatedStacks counts the stacks that a rotation gave a new key.
	RotatedStacks int `json:"rotatedStacks,omitempty"`
	// MovedStacks kept their keys, because a migration has taken them to another store.
	MovedStacks []string `json:"movedStacks,omitempty"`
}

// KeySlot is one key that opens the store.
type KeySlot struct {
	URL     string    `json:"url"`
	AddedAt time.Time `json:"addedAt"`
	// InUse marks the slot with which this command opened the store.
	InUse bool `json:"inUse"`
}

// ListKeys describes the key ring.
func (s *Service) ListKeys(ctx context.Context, by Operator) (KeyReport, error) {
	if err := s.audit(ctx, by, audit.ListKeys, ""); err != nil {
		return KeyReport{}, err
	}
	if err := s.ring.Refresh(ctx); err != nil {
		return KeyReport{}, err
	}
	return s.keyReport(), nil
}

// AddKey lets the key at url open the store.
func (s *Service) AddKey(ctx context.Context, by Operator, url string) (KeyReport, error) {
	provider, err := s.resolve(ctx, url)
	if err != nil {
		return KeyReport{}, err
	}
	return s.onKeys(ctx, by, audit.AddKey, provider.URL(), func() error { return s.ring.AddSlot(ctx, provider) })
}

// RemoveKey removes a slot, but never the last one that is known to open.
func (s *Service) RemoveKey(ctx context.Context, by Operator, url string) (KeyReport, error) {
	return s.onKeys(ctx, by, audit.RemoveKey, url, func() error { return s.ring.RemoveSlot(ctx, url, s.resolve) })
}

// RotateKeys makes a new root key, and then a new key for each stack. Nothing is encrypted again and no key is
// dropped, so stopping at any point loses nothing.
func (s *Service) RotateKeys(ctx context.Context, by Operator) (KeyReport, error) {
	if err := s.ledger.Check(ctx); err != nil {
		return KeyReport{}, err
	}
	rotateRoot := func() error { return s.ring.RotateRoot(ctx, s.resolve) }
	report, err := s.onKeys(ctx, by, audit.RotateKeys, "root", rotateRoot)
	if err != nil {
		return report, err
	}
	rotating := func(current change.Current) (change.Change, error) {
		next, err := encryption.NextKey(ctx, current.Catalog, current.ID)
		return change.Change{Keys: next}, err
	}
	rotated, err := s.eachStack(ctx, by, "rotating", func(row stack.Row) error {
		_, err := s.committer.Commit(ctx, by.request(change.RotateKey, row), rotating)
		return err
	})
	report.RotatedStacks = rotated.visited
	report.MovedStacks = rotated.moved
	return report, err
}

// onKeys audits first. The ring changes in the blobs, outside any transaction, and no change may go unaudited.
func (s *Service) onKeys(
	ctx context.Context, by Operator, action audit.Action, detail string, act func() error,
) (KeyReport, error) {
	noting := change.AlwaysStore(change.StoreChange{Action: action, Detail: detail})
	if _, err := s.committer.CommitStore(ctx, by.Caller(), change.ChangeKeys, noting); err != nil {
		return KeyReport{}, err
	}
	if err := act(); err != nil {
		return KeyReport{}, err
	}
	return s.keyReport(), nil
}

func (s *Service) keyReport() KeyReport {
	listing := s.ring.List()
	report := KeyReport{Generation: listing.Generation}
	for _, slot := range listing.Slots {
		inUse := slot.URL == listing.Opener
		report.Slots = append(report.Slots, KeySlot{URL: slot.URL, AddedAt: slot.AddedAt, InUse: inUse})
	}
	return report
}
