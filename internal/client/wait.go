package client

import (
	"context"
	"net/http"
	"time"
)

// A LockWait waits until a run could have a stack's lock.
type LockWait struct {
	Stack string
	// Pause returns a channel that says when to ask again, after that many answers.
	Pause func(answers int) <-chan time.Time
	// OnHolder is told of each lock that is in the way, once.
	OnHolder func(Lock)
}

// Until returns the first status that is free. A stack that does not exist yet is free too. The wait outlasts a
// server's restart, and fails if the server refuses it.
func (w LockWait) Until(ctx context.Context, c *Client) (LockStatus, error) {
	var holder string
	for answers := 1; ; answers++ {
		status, err := c.LockStatus(ctx, w.Stack)
		switch {
		case StatusOf(err) == http.StatusNotFound:
			return LockStatus{Stack: Stack{Name: w.Stack}, Free: true}, nil
		case isRefusal(err):
			return status, err
		case err != nil:
		case status.Free:
			return status, nil
		case status.Stack.Lock.ID != holder:
			holder = status.Stack.Lock.ID
			w.OnHolder(*status.Stack.Lock)
		}
		select {
		case <-ctx.Done():
			return status, context.Cause(ctx)
		case <-w.Pause(answers):
		}
	}
}
