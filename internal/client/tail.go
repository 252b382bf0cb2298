package client

import (
	"context"
	"maps"
	"slices"
	"time"
)

// An AuditTail follows the audit log.
type AuditTail struct {
	Query AuditQuery
	// Limit bounds the first poll, as for [Client.Audit].
	Limit int
	// OnOutage, if it is set, is told of the first failed poll of each outage that [AuditTail.Follow] waits out.
	OnOutage func(error)

	// seen has the time of each entry that was returned and that a later poll can find again.
	seen map[string]time.Time
}

// auditOverlap is how far back each poll goes. An entry has the time at which its transaction began, so it can appear
// after later ones.
const auditOverlap = time.Minute

// Next returns the entries that it has not returned before, the oldest first.
func (t *AuditTail) Next(ctx context.Context, c *Client) ([]AuditEntry, error) {
	page, err := c.Audit(ctx, t.Query, t.Limit)
	if err != nil {
		return nil, err
	}
	starts := []time.Time{t.Query.Since, page.Now.Add(-auditOverlap)}
	if page.Next != "" {
		// The entries that the limit left out stay out.
		starts = append(starts, page.Entries[len(page.Entries)-1].At)
	}
	t.Query.Since = slices.MaxFunc(starts, time.Time.Compare)
	t.Limit = 0

	if t.seen == nil {
		t.seen = map[string]time.Time{}
	}
	fresh := slices.DeleteFunc(page.Entries, func(e AuditEntry) bool { return !t.seen[e.ID].IsZero() })
	for _, entry := range fresh {
		t.seen[entry.ID] = entry.At
	}
	maps.DeleteFunc(t.seen, func(_ string, at time.Time) bool { return at.Before(t.Query.Since) })
	slices.Reverse(fresh)
	return fresh, nil
}

// Follow polls at once and then at each tick, and passes the new entries to show, until ctx ends. It outlasts a
// server's restart, and then shows what it missed. It fails if its first poll does, or if the server refuses one.
func (t *AuditTail) Follow(
	ctx context.Context, c *Client, ticks <-chan time.Time, show func([]AuditEntry) error,
) error {
	inOutage := false
	for first := true; ; first = false {
		entries, err := t.Next(ctx, c)
		switch {
		case err == nil:
			inOutage = false
			if err := show(entries); err != nil {
				return err
			}
		case ctx.Err() != nil:
			return nil //nolint:nilerr // An interruption is the ordinary end.
		case first || isRefusal(err):
			return err
		case !inOutage:
			inOutage = true
			if t.OnOutage != nil {
				t.OnOutage(err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}
