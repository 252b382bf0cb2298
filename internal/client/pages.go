package client

import "context"

// StackQuery selects stacks. What is left zero selects all that are not deleted.
type StackQuery = ListStacksParams

// Stacks returns all stacks that a query selects.
func (c *Client) Stacks(ctx context.Context, params StackQuery) (StackList, error) {
	all := StackList{Stacks: []Stack{}}
	for {
		page, err := c.ListStacks(ctx, params)
		if err != nil {
			return all, err
		}
		all.Stacks = append(all.Stacks, page.Stacks...)
		all.Now = page.Now
		all.Doubt = page.Doubt
		if page.Next == "" {
			return all, nil
		}
		params.After = page.Next
	}
}

// Search looks through all stacks that match a pattern. It tells progress how many stacks it has been through.
func (c *Client) Search(ctx context.Context, text, pattern string, progress func(done int)) (Found, error) {
	all := Found{Matches: []Match{}, Skipped: []Skipped{}}
	params := SearchPageParams{Text: text, Pattern: pattern}
	for {
		page, err := c.SearchPage(ctx, params)
		if err != nil {
			return all, err
		}
		all.Matches = append(all.Matches, page.Matches...)
		all.Skipped = append(all.Skipped, page.Skipped...)
		all.Searched += page.Searched
		if page.Next == "" {
			return all, nil
		}
		progress(all.Searched + len(all.Skipped))
		params.After = page.Next
	}
}

// Blame returns the whole history of the resources with that address, name or ID.
func (c *Client) Blame(ctx context.Context, name, resource string, progress func(done, total int)) (Blame, error) {
	all := Blame{Entries: []BlameEntry{}}
	params := BlamePageParams{Resource: resource}
	for {
		page, err := c.BlamePage(ctx, name, params)
		if err != nil {
			return all, err
		}
		all.Entries = append(all.Entries, page.Entries...)
		all.Newest = page.Newest
		all.FormerAddresses = page.FormerAddresses
		if page.Next == 0 {
			return all, nil
		}
		progress(page.Newest-page.Next, page.Newest)
		params.From = &page.Next
		params.FormerAddress = page.FormerAddresses
	}
}

// AuditQuery selects entries of the audit log. What is left zero selects all.
type AuditQuery = ReadAuditParams

// LargestAuditPage is the most entries that one request returns.
const LargestAuditPage = 1000

// Audit returns the newest entries, or with a limit of 0 all. Next is set if there are older ones.
func (c *Client) Audit(ctx context.Context, query AuditQuery, limit int) (AuditPage, error) {
	all := AuditPage{Entries: []AuditEntry{}}
	for {
		query.Limit = LargestAuditPage
		if limit > 0 {
			query.Limit = min(limit-len(all.Entries), LargestAuditPage)
		}
		page, err := c.ReadAudit(ctx, query)
		if err != nil {
			return all, err
		}
		all.Entries = append(all.Entries, page.Entries...)
		all.Next = page.Next
		if all.Now.IsZero() {
			all.Now = page.Now
		}
		if page.Next == "" || (limit > 0 && len(all.Entries) >= limit) {
			return all, nil
		}
		query.After = page.Next
	}
}
