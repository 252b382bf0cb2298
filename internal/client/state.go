package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// Export writes a state: a version, a refused write, or if both are zero the current one.
func (c *Client) Export(ctx context.Context, stack string, version int, refused string, into io.Writer) error {
	body, err := c.send(ctx, http.MethodGet, withQuery(pathOf(stack)+"/state", url.Values{"version": {unlessZero(version)}, "refused": {refused}}), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.Copy(into, body); err != nil {
		return fmt.Errorf("the state is incomplete, so do not use it: %w", err)
	}
	return nil
}

// Committed is a new version, and its stack afterwards.
type Committed struct {
	Stack   Stack   `json:"stack"`
	Version Version `json:"version"`
}

// Import makes a file the stack's next version.
func (c *Client) Import(ctx context.Context, stack string, file io.Reader) (Committed, error) {
	return call[Committed](ctx, c, http.MethodPost, pathOf(stack)+"/state", file)
}

// RollbackPlan says what a rollback would do to the stack, as long as Head is the ID of its newest version.
type RollbackPlan struct {
	Stack       Stack       `json:"stack"`
	Head        string      `json:"head"`
	To          int         `json:"to"`
	OnlyMissing bool        `json:"onlyMissing"`
	Diff        Diff        `json:"diff"`
	Unmanaged   []Unmanaged `json:"unmanaged"`
	Warnings    []string    `json:"warnings"`
	Needless    bool        `json:"needless"`
	LiftsHold   bool        `json:"liftsHold"`
}

// Unmanaged is something in a cloud that the state would no longer know. Successor is the ID that takes its place, if any.
type Unmanaged struct {
	Resource
	Successor string `json:"successor,omitempty"`
}

// RollbackRequest carries out a plan.
type RollbackRequest struct {
	Head        string `json:"head"`
	To          int    `json:"to"`
	OnlyMissing bool   `json:"onlyMissing,omitzero"`
	Reason      string `json:"reason,omitempty"`
}

// PlanRollback changes nothing.
func (c *Client) PlanRollback(ctx context.Context, stack string, to int, onlyMissing bool) (RollbackPlan, error) {
	return get[RollbackPlan](ctx, c, pathOf(stack)+"/rollback", url.Values{"to": {strconv.Itoa(to)}, "onlyMissing": {strconv.FormatBool(onlyMissing)}})
}

// Rollback carries out a plan, unless its stack has moved since.
func (c *Client) Rollback(ctx context.Context, plan RollbackPlan, reason string) (Committed, error) {
	return submit[Committed](ctx, c, http.MethodPost, pathOf(plan.Stack.Name)+"/rollback", RollbackRequest{plan.Head, plan.To, plan.OnlyMissing, reason})
}
