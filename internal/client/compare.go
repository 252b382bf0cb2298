package client

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
)

// Resource names a resource. Its address is a URN, or Terraform's address of an instance.
type Resource struct {
	Address string `json:"address"`
	Type    string `json:"type"`
	ID      string `json:"id,omitempty"`
}

// Diff is what differs between two states, with every secret masked.
type Diff struct {
	Resources []ResourceChange `json:"resources"`
	Outputs   []PropertyChange `json:"outputs"`
	// Opaque says why the states could not be compared, if that is so.
	Opaque string `json:"opaque,omitempty"`
}

// ResourceChange is a resource that was "added", "removed" or "changed".
type ResourceChange struct {
	Resource
	Action     string           `json:"action"`
	Properties []PropertyChange `json:"properties,omitempty"`
}

// PropertyChange is one value that differs. Note says what can be said of a secret.
type PropertyChange struct {
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitzero"`
	After  json.RawMessage `json:"after,omitzero"`
	Note   string          `json:"note,omitempty"`
}

// Comparison is the difference between two versions.
type Comparison struct {
	From int `json:"from"`
	To   int `json:"to"`
	Diff
}

// Diff compares two versions. A to of 0 is the newest.
func (c *Client) Diff(ctx context.Context, stack string, from, to int) (Comparison, error) {
	return get[Comparison](ctx, c, pathOf(stack)+"/diff", url.Values{"from": {strconv.Itoa(from)}, "to": {unlessZero(to)}})
}

// Blame is a page of one resource's history, the newest first.
type Blame struct {
	Entries []BlameEntry `json:"entries"`
	Next    int          `json:"next,omitzero"`
	Newest  int          `json:"newest"`
}

// A BlameEntry is a version that touched the resource, or that may have and cannot be read.
type BlameEntry struct {
	Version Version `json:"version"`
	// Since is the version that it was compared with. If that is not the one before, any in between may be to blame.
	Since      int              `json:"since"`
	Changes    []ResourceChange `json:"changes"`
	Unreadable string           `json:"unreadable,omitempty"`
}

// Blame returns the whole history of the resources with that address, name or ID.
func (c *Client) Blame(ctx context.Context, stack, resource string, progress func(done, total int)) (Blame, error) {
	all := Blame{Entries: []BlameEntry{}}
	for {
		page, err := get[Blame](ctx, c, pathOf(stack)+"/blame", url.Values{"resource": {resource}, "from": {unlessZero(all.Next)}})
		if all = (Blame{append(all.Entries, page.Entries...), page.Next, page.Newest}); err != nil || all.Next == 0 {
			return all, err
		}
		progress(all.Newest-all.Next, all.Newest)
	}
}

func unlessZero(number int) string {
	if number == 0 {
		return ""
	}
	return strconv.Itoa(number)
}
