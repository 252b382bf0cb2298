package client

import "context"

// Held reports whether the stack is held: by the guard, by doubt, or for a run that was cut off or collided.
func (s Stack) Held() bool {
	return s.Hold != nil || s.Doubt != nil || s.Interrupted != nil || s.Collision != nil
}

// Accept lifts a stack's holds, or with doubtOnly just that of doubt.
func (c *Client) Accept(ctx context.Context, name string, doubtOnly bool) (Accepted, error) {
	return c.LiftHolds(ctx, name, LiftHoldsParams{RestoredOnly: doubtOnly})
}

// AcceptDoubted lifts the hold of doubt from each stack that matches a pattern. Other holds stay, because each
// needs a look at its own stack. The result has the stacks that were accepted, and those that are still held
// or flagged.
func (c *Client) AcceptDoubted(ctx context.Context, pattern string) ([]Accepted, error) {
	list, err := c.Stacks(ctx, StackQuery{Pattern: pattern})
	if err != nil {
		return nil, err
	}
	all := []Accepted{}
	for _, listed := range list.Stacks {
		accepted := Accepted{Stack: listed}
		if listed.Doubt != nil {
			accepted, err = c.Accept(ctx, listed.Name, true)
			if err != nil {
				return nil, err
			}
		}
		if accepted.LiftedDoubt || accepted.Stack.Held() || accepted.Stack.Flagged != nil {
			all = append(all, accepted)
		}
	}
	return all, nil
}
