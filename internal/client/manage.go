package client

import (
	"context"
	"net/http"
	"strconv"
)

// Accepted says which holds were lifted, if any.
type Accepted struct {
	Stack         Stack `json:"stack"`
	Lifted        *Hold `json:"lifted,omitempty"`
	LiftedRestore bool  `json:"liftedRestore,omitzero"`
}

// Accept lifts a stack's holds, or with restoredOnly just that of a restore.
func (c *Client) Accept(ctx context.Context, stack string, restoredOnly bool) (Accepted, error) {
	return call[Accepted](ctx, c, http.MethodPost, pathOf(stack)+"/accept?restoredOnly="+strconv.FormatBool(restoredOnly), nil)
}

// FreezeRequest gives the reason that blocked users see.
type FreezeRequest struct {
	Reason string `json:"reason"`
}

// Freeze stops a stack's writers.
func (c *Client) Freeze(ctx context.Context, stack, reason string) (Stack, error) {
	return submit[Stack](ctx, c, http.MethodPut, pathOf(stack)+"/freeze", FreezeRequest{reason})
}

// Unfreeze ends a freeze.
func (c *Client) Unfreeze(ctx context.Context, stack string) (Stack, error) {
	return call[Stack](ctx, c, http.MethodDelete, pathOf(stack)+"/freeze", nil)
}

// SetProtected says whether a stack may be deleted.
func (c *Client) SetProtected(ctx context.Context, stack string, protected bool) (Stack, error) {
	return call[Stack](ctx, c, methodFor(protected), pathOf(stack)+"/protection", nil)
}

// SetPin says whether retention must spare a version.
func (c *Client) SetPin(ctx context.Context, stack string, version int, pinned bool) (Stack, error) {
	return call[Stack](ctx, c, methodFor(pinned), pathOf(stack)+"/pins/"+strconv.Itoa(version), nil)
}

func methodFor(set bool) string {
	if set {
		return http.MethodPut
	}
	return http.MethodDelete
}

// UnlockRequest asks to break a stack's lock.
type UnlockRequest struct {
	SetAsideJournal bool `json:"setAsideJournal,omitzero"`
}

// Unlocked says which lock was broken, if there was one.
type Unlocked struct {
	Broken *Lock `json:"broken,omitempty"`
}

// Unlock breaks a stack's lock.
func (c *Client) Unlock(ctx context.Context, stack string, request UnlockRequest) (Unlocked, error) {
	return submit[Unlocked](ctx, c, http.MethodPost, pathOf(stack)+"/unlock", request)
}

// DeletedRequest picks a deleted stack, and for an undelete may give it a new name.
type DeletedRequest struct {
	ID string `json:"id,omitempty"`
	As string `json:"as,omitempty"`
}

// Undelete brings a deleted stack back.
func (c *Client) Undelete(ctx context.Context, stack string, request DeletedRequest) (Stack, error) {
	return submit[Stack](ctx, c, http.MethodPost, pathOf(stack)+"/undelete", request)
}

// Purge destroys a deleted stack.
func (c *Client) Purge(ctx context.Context, stack string, request DeletedRequest) (Stack, error) {
	return submit[Stack](ctx, c, http.MethodPost, pathOf(stack)+"/purge", request)
}
