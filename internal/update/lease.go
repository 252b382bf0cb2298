package update

import (
	"context"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/failpoint"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Lease is the right to write for one update. The update's start, end and fold are audited, and not each write.
//
// Every refusal of a lease is [fault.Forbidden], the one answer that makes the CLI stop for good.
type Lease struct {
	service *Service
	// holder has no rights of its own.
	holder auth.Caller
	found  lookup.Lease
}

// OpenLease checks a lease token. from gives the request's address and ID.
func (s *Service) OpenLease(
	ctx context.Context, from audit.Actor, name stack.Name, id uuid.UUID, token string,
) (*Lease, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	found, err := s.finder.FindLease(ctx, name, id)
	if err != nil {
		return nil, err
	}
	if subtle.ConstantTimeCompare(auth.Hash(token), found.Update.LeaseHash) == 0 {
		refusal := fault.Forbidden.Errorf("this is not the lease of update %s on stack %s", id, name)
		if err := s.access.FailSignIn(ctx, from, refusal); !errors.Is(err, fault.TooMany) {
			return nil, err
		}
		return nil, refusal
	}
	from.User, from.Token = found.Update.User, found.Update.Token
	lease := &Lease{service: s, holder: auth.Caller{Actor: from}, found: found}
	if found.Update.EndedByHolder() || failpoint.Active(failpoint.NoJournalFence) {
		return lease, nil // The CLI may be repeating its last request.
	}
	// Each write has a fence of its own. This check only lets the refusal be audited.
	refusal := s.checkLease(ctx, found)
	if refusal == nil {
		return lease, nil
	}
	if !errors.Is(refusal, fault.Forbidden) {
		return nil, refusal
	}
	entry := audit.About(found.Stack.Row, from, audit.Deny, "a write under the lost lease of "+id.String())
	if err := audit.WriteAlone(ctx, s.db, entry); err != nil {
		return nil, err
	}
	return nil, refusal
}

// checkLease fails unless the update may write. The CLI stops for good at a refusal, so the update's end must be
// durable first.
func (s *Service) checkLease(ctx context.Context, found lookup.Lease) error {
	if found.Update.Status != journal.Running {
		if err := s.finder.OutlastFailover(ctx, found.Takeover, found.Stack); err != nil {
			return err
		}
	}
	return change.CheckLease(found.Update, found.Revoked)
}

// Complete ends the update as succeeded or failed, and returns any warning about its version. A repeat finishes
// whatever the first attempt left undone.
func (l *Lease) Complete(ctx context.Context, result history.Result) (warning string, _ error) {
	lost, err := l.lostLastCheckpoint(ctx)
	if err != nil {
		return "", err
	}
	claimsTooMuch := lost && result == history.Succeeded
	if claimsTooMuch {
		result = history.Failed
	}
	_, err = l.commit(ctx, change.CompleteUpdate, func(current change.Current) (change.Change, error) {
		return Closing(*current.Update, result, current.Now), nil
	})
	if err != nil {
		return "", err
	}
	if err := l.fold(ctx); err != nil {
		return "", err
	}
	if claimsTooMuch {
		return "", l.errLastCheckpointLost()
	}
	return l.warning(ctx)
}

func (l *Lease) commit(ctx context.Context, op change.Op, decide change.Decision) (change.Result, error) {
	request := change.Request{Op: op, By: l.holder, Stack: l.found.Stack, Update: l.found.Update.ID}
	return l.service.committer.Commit(ctx, request, decide)
}

func (l *Lease) fold(ctx context.Context) error {
	return l.service.finisher.Fold(ctx, l.holder, l.found.Stack, l.found.Update.ID)
}

// warning returns what the CLI should be told about the version that its update made, if anything.
func (l *Lease) warning(ctx context.Context) (string, error) {
	version, _, err := history.ByID(ctx, l.service.db, l.found.Stack.Keys, l.found.Update.ID)
	if err != nil {
		return "", err
	}
	if version.Trip == nil && len(l.found.Update.Crossings) == 0 {
		return "", nil
	}
	row, err := registry.ByID(ctx, l.service.db, l.found.Stack.ID)
	if err != nil {
		return "", err
	}
	if row.Held() || version.Trip == nil {
		return row.ExplainHolds(), nil
	}
	return version.Trip.Alarm(version.Number, version.EndedAt).ExplainFlag(row.Name), nil
}

// errStopped is the answer to a save that the guard found would lead to a hold.
func (l *Lease) errStopped(verdict guard.Verdict) error {
	hold := verdict.Trip.Alarm(l.found.Update.Number, time.Time{})
	return fault.Restricted.Errorf("This update was stopped. %s", hold.ExplainHold(l.found.Stack.Name))
}
