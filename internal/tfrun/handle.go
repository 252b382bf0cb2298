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
	// Head and Epoch are how the stack stood at the lookup. They tell a run that has lost its lock from one that never
	// took any.
	Head  int
	Epoch string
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
	epoch, err := s.epochOf(ctx, found)
	return found, Handle{Stack: name, Run: uuid.NewString(), Head: found.Head.Number, Epoch: epoch}, err
}

// epochOf returns a fingerprint that changes when a lock is taken from its holder, or the name goes to another stack.
func (s *Service) epochOf(ctx context.Context, of lookup.Stack) (string, error) {
	var broken *locks.Lock
	if err := s.db.Run(ctx, locks.ReadingBroken(&broken, of.ID)); err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write(of.ID[:])
	if broken != nil {
		hash.Write(broken.Note) // Two locks can have one ID, and never one sealed note.
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), nil
}

// lockToTake returns the ID for a new lock. A script's is never the same twice, so that a second script has to wait.
func (h Handle) lockToTake() string {
	if h.isScripts() {
		return scriptLock + strings.ToLower(rand.Text())
	}
	return h.Run
}

// lockID returns the ID of the lock that the handle's holder has, or would have. held is the stack's lock, or nil.
func (h Handle) lockID(held *locks.Lock) string {
	if !h.isScripts() {
		return h.Run
	}
	if held != nil && strings.HasPrefix(held.ID, scriptLock) {
		return held.ID // The rules check that it is the same user's.
	}
	return scriptLock // No lock has this ID.
}

// mayHaveLocked is false only for a run with -lock=false. A script must always lock.
func (s *Service) mayHaveLocked(ctx context.Context, h Handle, of lookup.Stack) (bool, error) {
	if h.isScripts() || (of.Lock != nil && of.Lock.ID == h.Run) {
		return true, nil
	}
	epoch, err := s.epochOf(ctx, of)
	if err != nil {
		return false, err
	}
	if epoch != h.Epoch {
		return true, nil
	}
	// A request that was delayed on its way can arrive after its run has unlocked.
	since, err := history.Since(ctx, s.db, of.Keys, h.Head+1)
	isUnderItsLock := func(v history.Version) bool { return v.Terraform != nil && v.Terraform.LockID == h.Run }
	return slices.ContainsFunc(since, isUnderItsLock), err
}
