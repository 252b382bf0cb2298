package client

import "context"

// Locked returns the locked stacks that match a pattern.
func (c *Client) Locked(ctx context.Context, pattern string) (StackList, error) {
	return c.ListLocks(ctx, ListLocksParams{Pattern: pattern})
}

// History returns a stack's newest versions, or with a limit of 0 all of them.
func (c *Client) History(ctx context.Context, name string, limit int) (History, error) {
	return c.ListVersions(ctx, name, ListVersionsParams{Limit: limit})
}

// Diff compares two versions. A to of 0 is the newest.
func (c *Client) Diff(ctx context.Context, name string, from, to int) (Comparison, error) {
	return c.CompareVersions(ctx, name, CompareVersionsParams{From: from, To: unlessZero(to)})
}

// PlanRollback says what a rollback would do, and changes nothing.
func (c *Client) PlanRollback(ctx context.Context, name string, to int, onlyMissing bool) (RollbackPlan, error) {
	return c.GetRollbackPlan(ctx, name, GetRollbackPlanParams{To: to, OnlyMissing: onlyMissing})
}

// Rollback carries out a plan, unless its stack has a newer version by now.
func (c *Client) Rollback(ctx context.Context, plan RollbackPlan, reason string) (Committed, error) {
	request := RollbackRequest{Head: plan.Head, To: plan.To, OnlyMissing: plan.OnlyMissing, Reason: reason}
	return c.PostRollback(ctx, plan.Stack.Name, request)
}

// Freeze stops a stack's writers.
func (c *Client) Freeze(ctx context.Context, name, reason string) (Stack, error) {
	return c.PutFreeze(ctx, name, FreezeRequest{Reason: reason})
}

// SetProtected says whether a stack is protected from deletion.
func (c *Client) SetProtected(ctx context.Context, name string, protected bool) (Stack, error) {
	if protected {
		return c.Protect(ctx, name)
	}
	return c.Unprotect(ctx, name)
}

// SetPin says whether retention must spare a version.
func (c *Client) SetPin(ctx context.Context, name string, version int, pinned bool) (Stack, error) {
	if pinned {
		return c.Pin(ctx, name, version)
	}
	return c.Unpin(ctx, name, version)
}

// RemoveGrant removes a grant.
func (c *Client) RemoveGrant(ctx context.Context, grant Grant) (RemovedGrant, error) {
	return c.DeleteGrant(ctx, DeleteGrantParams{Subject: grant.Subject, Role: grant.Role, On: grant.On})
}
