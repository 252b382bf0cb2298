package access

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
)

// NewWebhook is a hook to add. Without Events it gets all that its pattern can.
type NewWebhook struct {
	Name, URL string
	Pattern   stack.Pattern
	Events    []webhook.Type
	Format    webhook.Format
}

// AddWebhook adds a hook, and returns the secret that its deliveries are signed with.
func (s *Service) AddWebhook(ctx context.Context, caller auth.Caller, n NewWebhook) (webhook.Info, string, error) {
	endpoint := webhook.NewEndpoint(n.URL, n.Format)
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := s.checkNewWebhook(ctx, store, n); err != nil {
			return change.StoreChange{}, err
		}
		events, err := webhook.TypesFor(n.Pattern, n.Events)
		if err != nil {
			return change.StoreChange{}, err
		}
		hook, err := s.webhooks.Seal(webhook.Hook{
			ID: uuid.New(), Name: n.Name, Pattern: n.Pattern, Events: events, CreatedBy: caller.User,
			CreatedAt: store.Now,
		}, endpoint)
		detail := fmt.Sprintf("%s, %s on %s", n.Name, events, n.Pattern.Shown())
		return change.StoreChange{Webhooks: webhook.Edit{Saved: []webhook.Hook{hook}}, Detail: detail}, err
	}
	result, err := s.committer.CommitStore(ctx, caller, change.AddWebhook, decide)
	if err != nil {
		return webhook.Info{}, "", err
	}
	info := webhook.Info{Hook: result.Change.Webhooks.Saved[0], Target: endpoint.Target(), Format: endpoint.Format}
	return info, endpoint.Secret, nil
}

func (s *Service) checkNewWebhook(ctx context.Context, store change.CurrentStore, n NewWebhook) error {
	if err := store.Caller.CheckOn(audit.AddWebhook, n.Pattern); err != nil {
		return err
	}
	if err := auth.ValidateName("webhook", n.Name); err != nil {
		return err
	}
	if err := s.webhooks.CheckURL(n.URL); err != nil {
		return err
	}
	_, taken, err := webhook.ByName(ctx, store.Catalog, n.Name)
	if taken {
		return fault.Conflict.Errorf("there is a webhook called %s already: remove it, or choose another name", n.Name)
	}
	return err
}

// Webhooks returns the hooks that the caller is admin of.
func (s *Service) Webhooks(ctx context.Context, caller auth.Caller) ([]webhook.Info, error) {
	if err := s.admit(ctx, caller.CheckSomewhere(audit.ListWebhooks)); err != nil {
		return nil, err
	}
	hooks, err := s.webhooks.List(ctx)
	isOthers := func(hook webhook.Info) bool { return !caller.CanOn(audit.ListWebhooks, hook.Pattern) }
	return slices.DeleteFunc(hooks, isOthers), err
}

// RemoveWebhook removes a hook, and what it has yet to get. It returns warnings about other stores.
func (s *Service) RemoveWebhook(ctx context.Context, caller auth.Caller, name string) ([]string, error) {
	removing := func(hook webhook.Hook, _ time.Time) (change.StoreChange, error) {
		return change.StoreChange{Webhooks: webhook.Edit{Removed: []uuid.UUID{hook.ID}}}, nil
	}
	return s.editWebhook(ctx, caller, change.RemoveWebhook, name, removing)
}

// SetWebhookPaused stops or restarts a hook. It returns warnings about other stores.
func (s *Service) SetWebhookPaused(
	ctx context.Context, caller auth.Caller, name string, paused bool,
) ([]string, error) {
	op := change.ResumeWebhook
	if paused {
		op = change.PauseWebhook
	}
	return s.editWebhook(ctx, caller, op, name, func(hook webhook.Hook, _ time.Time) (change.StoreChange, error) {
		hook.Paused = paused
		return change.StoreChange{Webhooks: webhook.Edit{Saved: []webhook.Hook{hook}}}, nil
	})
}

// TestWebhook queues an event that says nothing else.
func (s *Service) TestWebhook(ctx context.Context, caller auth.Caller, name string) error {
	pinging := func(hook webhook.Hook, now time.Time) (change.StoreChange, error) {
		if hook.Paused {
			return change.StoreChange{}, fault.Conflict.Errorf(
				"the webhook is paused: run `statekeep webhook resume %s` first", name)
		}
		ping, err := hook.Ping(caller.User, now)
		return change.StoreChange{Deliveries: []webhook.Delivery{ping}}, err
	}
	_, err := s.editWebhook(ctx, caller, change.TestWebhook, name, pinging)
	return err
}

func (s *Service) editWebhook(
	ctx context.Context, caller auth.Caller, op change.Op, name string,
	edit func(hook webhook.Hook, now time.Time) (change.StoreChange, error),
) ([]string, error) {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		hook, err := findWebhook(ctx, store, op.Action(), name)
		if err != nil {
			return change.StoreChange{}, err
		}
		edited, err := edit(hook, store.Now)
		edited.Detail = name
		return edited, err
	}
	result, err := s.committer.CommitStore(ctx, caller, op, decide)
	return result.Warnings, err
}

// findWebhook returns a hook on which the caller may take an action.
func findWebhook(
	ctx context.Context, store change.CurrentStore, action audit.Action, name string,
) (webhook.Hook, error) {
	if err := store.Caller.CheckSomewhere(action); err != nil {
		return webhook.Hook{}, err
	}
	if err := auth.ValidateName("webhook", name); err != nil {
		return webhook.Hook{}, err
	}
	hook, found, err := webhook.ByName(ctx, store.Catalog, name)
	if err != nil {
		return hook, err
	}
	if !found {
		return hook, fault.NotFound.Errorf("there is no webhook called %s: `statekeep webhook list` has the names",
			name)
	}
	return hook, store.Caller.CheckOn(action, hook.Pattern)
}
