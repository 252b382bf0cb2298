package client

import "context"

// Held reports whether the stack is held: by the guard, after a restore, or because a recovery cut off its run.
func (s Stack) Held() bool {
	return s.Hold != nil || s.Restored != nil || s.Interrupted != nil
}

// Accept lifts a stack's holds, or with restoredOnly just that of a restore.
func (c *Client) Accept(ctx context.Context, name string, restoredOnly bool) (Accepted, error) {
	return c.LiftHolds(ctx, name, LiftHoldsParams{RestoredOnly: restoredOnly})
}

// AcceptRestored lifts the hold of a restore from each stack that matches a pattern. Other holds stay, because each
// needs a look at its own stack. The result has the stacks that were accepted, and those that are still held.
func (c *Client) AcceptRestored(ctx context.Context, pattern string) ([]Accepted, error) {
	list, err := c.Stacks(ctx, pattern, false)
	if err != nil {
		return nil, err
	}
	all := []Accepted{}
	for _, listed := range list.Stacks {
		accepted := Accepted{Stack: listed}
		if listed.Restored != nil {
			accepted, err = c.Accept(ctx, listed.Name, true)
			if err != nil {
				return nil, err
			}
		}
		if accepted.LiftedRestore || accepted.Stack.Held() {
			all = append(all, accepted)
		}
	}
	return all, nil
}
