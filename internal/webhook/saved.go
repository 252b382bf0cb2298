package webhook

import (
	"context"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// Saved is all of a hook, on its way to another store. Its JSON is stored format, in backups.
type Saved struct {
	Hook
	Endpoint Endpoint   `json:"endpoint"`
	Waiting  []Delivery `json:"waiting,omitempty"`
}

// Save returns every hook. A damaged hook could send nothing here either, and must not hold up a backup.
func (s *Service) Save(ctx context.Context) ([]Saved, error) {
	hooks, err := All(ctx, s.db)
	if err != nil {
		return nil, err
	}
	var all []Saved
	for _, hook := range hooks {
		endpoint, err := s.endpointOf(ctx, hook)
		if err != nil && !fault.IsDamage(err) {
			return nil, err
		}
		waiting, err := catalog.All(ctx, s.db, deliveryFields, selectDeliveries+`ORDER BY id`, hook.ID)
		if err != nil {
			return nil, err
		}
		hook.Sealed = nil // No other store could open it.
		all = append(all, Saved{Hook: hook, Endpoint: endpoint, Waiting: waiting})
	}
	return all, nil
}

// Merge returns the edit that adds those of another store's hooks whose names are free in q, and what they have yet
// to get.
func (s *Service) Merge(ctx context.Context, q catalog.Querier, hooks []Saved, pause bool) (Edit, []Delivery, error) {
	var edit Edit
	var waiting []Delivery
	for _, saved := range hooks {
		_, taken, err := ByName(ctx, q, saved.Name)
		if err != nil {
			return Edit{}, nil, err
		}
		if taken {
			continue
		}
		hook, err := s.Seal(saved.Hook, saved.Endpoint)
		if err != nil {
			return Edit{}, nil, err
		}
		hook.Paused = hook.Paused || pause
		edit.Saved = append(edit.Saved, hook)
		for _, delivery := range saved.Waiting {
			delivery.Hook = hook.ID
			waiting = append(waiting, delivery)
		}
	}
	return edit, waiting, nil
}
