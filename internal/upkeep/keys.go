package upkeep

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
)

// KeyReport describes the key ring.
type KeyReport struct {
	Generation uint32    `json:"generation"`
	Slots      []KeySlot `json:"slots"`
	// RotatedStacks counts the stacks that a rotation gave a new key.
	RotatedStacks int `json:"rotatedStacks,omitempty"`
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
	return s.onKeys(ctx, by, audit.ListKeys, "", func() error { return s.Ring.Refresh(ctx) })
}

// AddKey lets the key at url open the store.
func (s *Service) AddKey(ctx context.Context, by Operator, url string) (KeyReport, error) {
	provider, err := s.Resolve(ctx, url)
	if err != nil {
		return KeyReport{}, err
	}
	return s.onKeys(ctx, by, audit.AddKey, provider.URL(), func() error { return s.Ring.AddSlot(ctx, provider) })
}

// RemoveKey removes a slot, but never the last one that is known to open.
func (s *Service) RemoveKey(ctx context.Context, by Operator, url string) (KeyReport, error) {
	return s.onKeys(ctx, by, audit.RemoveKey, url, func() error { return s.Ring.RemoveSlot(ctx, url, s.Resolve) })
}

// RotateKeys makes a new root key, and then a new key for each stack. Nothing is encrypted again and no key is
// dropped, so stopping at any point loses nothing.
func (s *Service) RotateKeys(ctx context.Context, by Operator) (KeyReport, error) {
	if err := s.Ledger.Check(ctx); err != nil {
		return KeyReport{}, err
	}
	report, err := s.onKeys(ctx, by, audit.RotateKeys, "root", func() error { return s.Ring.RotateRoot(ctx, s.Resolve) })
	if err != nil {
		return report, err
	}
	err = s.eachStack(ctx, by, "rotating", func(stack catalog.Stack) error {
		report.RotatedStacks++
		return s.Ledger.Write(ctx, stack.ID, func(tx *catalog.StackTx, _ *ledger.Record) error {
			if err := s.Ring.RotateStack(ctx, tx); err != nil {
				return err
			}
			return audit.RecordChange(ctx, tx, by.Actor, audit.RotateKeys, "")
		})
	})
	return report, err
}

// onKeys audits first. The ring changes in the blobs, outside any transaction, and no change may go unrecorded.
func (s *Service) onKeys(ctx context.Context, by Operator, action audit.Action, detail string, act func() error) (KeyReport, error) {
	if err := s.record(ctx, by, action, detail); err != nil {
		return KeyReport{}, err
	}
	if err := act(); err != nil {
		return KeyReport{}, err
	}
	listing := s.Ring.List()
	report := KeyReport{Generation: listing.Generation}
	for _, slot := range listing.Slots {
		report.Slots = append(report.Slots, KeySlot{URL: slot.URL, AddedAt: slot.AddedAt, InUse: slot.URL == listing.Opener})
	}
	return report, nil
}
