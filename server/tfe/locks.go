package tfe

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

// These handlers answer from the handle alone: a token that has expired loses its last right with its lock.

func (a adapter) lock(x *web.Exchange, h tfrun.Handle) error {
	reason, err := readLockReason(x)
	if err != nil {
		return err
	}
	info := tfstate.LockInfo{Info: reason, Version: x.Request.Header.Get(programHeader)}
	if err := a.Runs.LockWorkspace(x.Context(), x.Caller, h, info); err != nil {
		return a.explainLockRefusal(err, h.Stack)
	}
	locked := workspaceOf(h)
	locked.Attributes.Locked = true
	return reply(x, http.StatusOK, locked)
}

// readLockReason takes the clients' form, and the bare one that the API's documents give for scripts.
func readLockReason(x *web.Exchange) (string, error) {
	type reason struct {
		Reason string `json:"reason"`
	}
	text, err := x.Body(web.SmallLimit)
	if err != nil || len(text) == 0 {
		return "", err
	}
	request, err := rawjson.Parse[struct {
		reason
		Data resource[reason] `json:"data"`
	}](text)
	return request.Reason + request.Data.Attributes.Reason, err
}

// explainLockRefusal leaves 409 only for a holder that is worth waiting for. With that status -lock-timeout tries
// again, but the clients drop the text and show the caller's own name as the holder's.
func (a adapter) explainLockRefusal(err error, name stack.Name) error {
	held, isHeld := errors.AsType[*lookup.LockedError](err)
	switch {
	case isHeld && held.Age < a.Inspect.LockOverdue():
		return inOwnWords(err, name)
	case isHeld:
		return statusError{inOwnWords(err, name), http.StatusLocked}
	case errors.Is(err, fault.Restricted):
		advice := fault.Advise(err, "A plan's lock looks like an apply's here, so to plan, run `plan -lock=false`.")
		return statusError{advice, http.StatusLocked}
	}
	return err
}

// inOwnWords gives a conflict with a lock the command that these backends take. Other errors pass unchanged.
func inOwnWords(err error, name stack.Name) error {
	held, isHeld := errors.AsType[*lookup.LockedError](err)
	if !isHeld {
		return err
	}
	// The clients recognise another holder by the words "is locked by User".
	return fault.Conflict.Wrap(err, "The workspace is locked by User. %s If that run is dead, %s.",
		held.Summary, howToUnlock(name))
}

func howToUnlock(name stack.Name) string {
	if name.Project == stack.WorkspaceProject {
		// Such a stack has two workspace names, and force-unlock takes only the one in the client's block.
		return fmt.Sprintf("run `statekeep unlock %s`", name)
	}
	return fmt.Sprintf("run `force-unlock %s/%s` or `statekeep unlock %s`", name.Org, name.Workspace(), name)
}

func (a adapter) unlock(x *web.Exchange, h tfrun.Handle) error {
	if err := a.Runs.UnlockWorkspace(x.Context(), x.Caller, h); err != nil {
		return inOwnWords(err, h.Stack)
	}
	return reply(x, http.StatusOK, workspaceOf(h))
}

func (a adapter) forceUnlock(x *web.Exchange, h tfrun.Handle) error {
	if err := a.Runs.Unlock(x.Context(), x.Caller, h.Stack, tfstate.LockInfo{}); err != nil {
		return err
	}
	return reply(x, http.StatusOK, workspaceOf(h))
}
