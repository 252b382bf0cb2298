package tfrun

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A Handle fences a run of the cloud or the remote backend. Those send no lock ID, but they look their workspace up
// once and name it by the same opaque ID from then on. So each lookup is given a handle of its own.
//
// A handle with only a Stack is a script's, which may look the workspace up again at any time.
type Handle struct {
	Stack stack.Name
	// Run is the ID of any lock that the run takes.
	Run string
	// Head and LastBroken are how the stack stood at the lookup. They tell a run that has lost its lock from one that
	// never took any.
	Head       int
	LastBroken string
}

// scriptLock starts the ID of each lock that a script takes.
const scriptLock = "script-"

func (h Handle) isScripts() bool { return h.Run == "" }

// Open looks a workspace up for a new run.
func (s *Service) Open(ctx context.Context, caller auth.Caller, name stack.Name) (lookup.Stack, Handle, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.FindStack, lookup.Terraform(name), "")
	if err != nil {
		return lookup.Stack{}, Handle{}, err
	}
	lastBroken, err := s.lastBroken(ctx, found)
	return found, Handle{Stack: name, Run: uuid.NewString(), Head: found.Head.Number, LastBroken: lastBroken}, err
}

// lastBroken returns a fingerprint of the stack's last broken lock. Two locks with one ID differ in their sealed notes.
func (s *Service) lastBroken(ctx context.Context, of lookup.Stack) (string, error) {
	var broken *locks.Lock
	if err := s.db.Run(ctx, locks.ReadingBroken(&broken, of.ID)); err != nil || broken == nil {
		return "", err
	}
	sum := sha256.Sum256(slices.Concat([]byte(broken.ID), broken.Note))
	return hex.EncodeToString(sum[:8]), nil
}

// lockToTake returns the ID for a new lock. A script's is never the same twice, so that a second script has to wait.
func (h Handle) lockToTake() string {
	if h.isScripts() {
		return scriptLock + strings.ToLower(rand.Text())
	}
	return h.Run
}

// lockAmong returns the ID that the handle stands for, given the stack's lock. Scripts of one user share theirs.
func (h Handle) lockAmong(held *locks.Lock) string {
	switch {
	case !h.isScripts():
		return h.Run
	case held != nil && strings.HasPrefix(held.ID, scriptLock):
		return held.ID
	}
	return scriptLock + "none"
}

// lockToWriteUnder returns the lock that a write claims. That is empty only for a run that cannot have taken one.
func (s *Service) lockToWriteUnder(ctx context.Context, h Handle, of lookup.Stack) (string, error) {
	id := h.lockAmong(of.Lock)
	if h.isScripts() || (of.Lock != nil && of.Lock.ID == id) {
		return id, nil
	}
	lastBroken, err := s.lastBroken(ctx, of)
	if err != nil || lastBroken != h.LastBroken {
		return id, err
	}
	// A request that was delayed on its way can arrive after its run has unlocked.
	since, err := history.Since(ctx, s.db, of.Keys, h.Head+1)
	wasLocked := func(v history.Version) bool { return v.Terraform != nil && v.Terraform.LockID == id }
	if err != nil || slices.ContainsFunc(since, wasLocked) {
		return id, err
	}
	return "", nil
}
