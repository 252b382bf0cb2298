package tfrun

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/locks"
)

// A Payload is a state as it arrives.
type Payload struct {
	State []byte
	// Forced is set if the client says that the state replaces the stack's, and does not follow from that.
	Forced bool
}

// A Body reads the request. It is called only once the caller is known to be allowed to write.
type Body func() (Payload, error)

// Write makes a state the stack's next version, and creates the stack if need be. lockID is the lock that the writer
// believes it holds, if any. A sound state that a rule refuses is kept aside: it may be the only trace of what that run
// created.
func (s *Service) Write(ctx context.Context, caller auth.Caller, name stack.Name, lockID string, body Body) error {
	incoming := arrival{caller: caller, name: name, lockID: lockID, body: body}
	found, err := s.finder.Find(ctx, caller, audit.WriteState, lookup.Terraform(name))
	if errors.Is(err, fault.Gone) && lockID != "" {
		return s.writeToGone(ctx, incoming, found, err)
	}
	isNew := errors.Is(err, fault.NotFound)
	if err != nil && !isNew {
		return err
	}
	w, err := s.receive(incoming)
	if err != nil {
		return err
	}
	headOnArrival := found.Head.Number
	if isNew {
		found, err = s.stacks.CreateTerraform(ctx, caller, name, nil)
		if err != nil {
			return err
		}
	}
	return w.save(ctx, found, headOnArrival)
}

// An arrival is a request to write, before its body is read.
type arrival struct {
	caller auth.Caller
	name   stack.Name
	lockID string
	body   Body
	// mayBePush is set where the lock does not tell `state push` from an apply.
	mayBePush bool
}

// writeToGone keeps aside the state of a writer whose stack was deleted or renamed under it, and so has lost its lock
// like any other. gone is the error that says so.
func (s *Service) writeToGone(ctx context.Context, incoming arrival, found lookup.Stack, gone error) error {
	if found.ID == uuid.Nil {
		return gone
	}
	if !incoming.caller.Can(audit.WriteState, found.Name) {
		// Rights on a former name reach the renamed stack only through a lock that was taken under that name.
		broken, err := locks.Broken(ctx, s.db, found.ID, incoming.lockID)
		if err != nil {
			return err
		}
		if broken == nil {
			return gone
		}
	}
	w, err := s.receive(incoming)
	if err != nil {
		return err
	}
	w.begin(found, found.Head.Number)
	defer w.upload.Discard(ctx)
	return w.keepAside(ctx, gone)
}

// A write is one request with a state.
type write struct {
	*Service
	arrival
	isForced bool
	state    *tfstate.State
	facts    history.TerraformWrite
	content  history.Content
	document *history.Document

	request       change.Request
	headOnArrival int
	upload        *history.Upload
	// version is nil until the state has been uploaded.
	version *history.Version
	// latest is the stack as the next attempt should judge it.
	latest lookup.Stack
	// isCollision is set if the write, as last judged, would overwrite the work of another run.
	isCollision bool
}

var errCollision = fault.Restricted.Errorf("This write has no lock, has not seen the stack's newest version, and " +
	"would drop resources of that, so the stack is held.")

// receive reads and checks the state.
func (s *Service) receive(incoming arrival) (*write, error) {
	if err := validateLockText("ID", incoming.lockID); err != nil {
		return nil, err
	}
	payload, err := incoming.body()
	if err != nil {
		return nil, err
	}
	state, err := tfstate.Parse(payload.State)
	if err != nil {
		return nil, err
	}
	summary, content := states.DescribeTerraform(incoming.name, state)
	return &write{
		Service: s, arrival: incoming, isForced: payload.Forced, state: state, content: content,
		facts:    history.TerraformWrite{Summary: summary, LockID: incoming.lockID},
		document: history.NewDocument(payload.State),
	}, nil
}

// begin gives the write its stack, and an upload that must be discarded.
func (w *write) begin(found lookup.Stack, headOnArrival int) {
	found.Name = w.name // The caller's rights are on the address, whatever the stack is called by now.
	w.request = change.Request{By: w.caller, Stack: found, LockID: w.lockID}
	w.latest = found
	w.headOnArrival = headOnArrival
	w.upload = w.history.NewUpload(found.Keys)
}

// save commits the write, or keeps it aside.
func (w *write) save(ctx context.Context, found lookup.Stack, headOnArrival int) error {
	w.begin(found, headOnArrival)
	defer w.upload.Discard(ctx)
	_, err := change.Retry(ctx, func() (change.Result, error) { return w.commit(ctx) })
	rule, isRefused := change.RefusedBy(err)
	if rule == change.RuleMoved {
		w.isCollision = false // The stack takes no more writes here.
	}
	if (isRefused && rule != change.RuleCaller) || errors.Is(err, errCollision) {
		return w.keepAside(ctx, err)
	}
	return err
}

// commit makes one attempt. It fails with [change.ErrChanged] if another write overtakes it.
func (w *write) commit(ctx context.Context) (change.Result, error) {
	// The first attempt of a retried write can be overtaken, so the state is compared with all that came since then.
	recent, err := history.Since(ctx, w.db, w.latest.Keys, w.headOnArrival)
	if err != nil {
		return change.Result{}, err
	}
	isRepeat, err := w.hasIntactCopy(ctx, recent)
	if err != nil {
		return change.Result{}, err
	}
	if isRepeat {
		return w.commitAs(ctx, change.WriteState, change.Always(change.Change{}))
	}
	w.isCollision, err = w.collides(ctx, recent)
	if err != nil {
		return change.Result{}, err
	}
	verdict, err := w.judge(ctx, recent)
	if err != nil {
		return change.Result{}, err
	}
	if err := w.uploadOnce(ctx); err != nil {
		return change.Result{}, err
	}
	op := change.WriteState
	if w.isPush(recent) {
		op = change.PushState
	}
	result, err := w.commitAs(ctx, op, func(current change.Current) (change.Change, error) {
		if w.isCollision && verdict.IsFor(current.Head) {
			return change.Change{}, errCollision
		}
		version, err := w.versionOn(ctx, current)
		return change.Change{Next: &version, Verdict: verdict, Upload: w.upload}, err
	})
	if !errors.Is(err, change.ErrChanged) {
		return result, err
	}
	w.latest, err = w.finder.Refresh(ctx, w.latest)
	if err != nil {
		return change.Result{}, err
	}
	return change.Result{}, change.ErrChanged
}

func (w *write) commitAs(ctx context.Context, op change.Op, decide change.Decision) (change.Result, error) {
	request := w.request
	request.Op = op
	return w.committer.Commit(ctx, request, decide)
}

// hasIntactCopy reports whether one of the versions has this state. A damaged copy does not count, since sending the
// same bytes again is how that is repaired.
func (w *write) hasIntactCopy(ctx context.Context, versions []history.Version) (bool, error) {
	for _, version := range versions {
		if version.State.Digest != w.document.Digest {
			continue
		}
		err := w.history.Check(ctx, w.latest.Keys, version)
		if !fault.IsDamage(err) {
			return err == nil, err
		}
	}
	return false, nil
}

func (w *write) uploadOnce(ctx context.Context) error {
	if w.version != nil {
		return nil
	}
	w.version = &history.Version{
		Kind: history.KindWrite, Result: history.Saved, Author: w.request.By.User,
		Terraform: &w.facts, State: w.content,
	}
	return w.upload.Add(ctx, w.version, history.Payload{State: w.document})
}

// versionOn returns the uploaded version, with the operation and the holder of the request's lock, held or broken.
func (w *write) versionOn(ctx context.Context, current change.Current) (history.Version, error) {
	version := *w.version
	lock := current.Lock
	if w.request.LockID == "" {
		return version, nil
	}
	if lock == nil || lock.ID != w.request.LockID {
		var err error
		lock, err = locks.Broken(ctx, current.Catalog, current.ID, w.request.LockID)
		if lock == nil {
			return version, err
		}
	}
	holder := current.LockInfo(lock)
	version.Terraform = new(*version.Terraform)
	version.Terraform.Operation = holder.Operation
	version.Terraform.Who = holder.Who
	return version, nil
}
