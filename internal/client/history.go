package client

import (
	"context"
	"net/url"
	"strconv"
	"time"
)

// History is a stack's versions and refused writes, each the newest first.
type History struct {
	Stack    Stack     `json:"stack"`
	Versions []Version `json:"versions"`
	Refused  []Version `json:"refused"`
	// More is set if there are older versions.
	More bool `json:"more,omitzero"`
}

// Version is one entry of a history. A refused write has no number.
type Version struct {
	ID        string    `json:"id"`
	Number    int       `json:"number,omitzero"`
	Kind      string    `json:"kind"`
	Result    string    `json:"result"`
	Author    string    `json:"author"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Resources int       `json:"resources"`
	// ResourceChange is the difference from the version before, in a history and where that is known.
	ResourceChange *int     `json:"resourceChange,omitempty"`
	Size           int64    `json:"size"`
	Flags          []string `json:"flags,omitempty"`
	Problem        string   `json:"problem,omitempty"`
	Guard          *Trip    `json:"guard,omitempty"`

	Message   string          `json:"message,omitempty"`
	Commit    string          `json:"commit,omitempty"`
	Changes   map[string]int  `json:"changes,omitempty"`
	Terraform *TerraformWrite `json:"terraform,omitempty"`
}

// Trip says that a version dropped too many of the real resources of the version that was pinned.
type Trip struct {
	Dropped int `json:"dropped"`
	Of      int `json:"of"`
	Pinned  int `json:"pinned"`
}

// TerraformWrite is what is known of a write by Terraform or OpenTofu.
type TerraformWrite struct {
	Serial    uint64 `json:"serial"`
	Lineage   string `json:"lineage"`
	Program   string `json:"programVersion,omitempty"`
	Encrypted bool   `json:"encrypted,omitzero"`
	LockID    string `json:"lockID,omitempty"`
	Operation string `json:"operation,omitempty"`
	Who       string `json:"who,omitempty"`
}

// History returns a stack's newest versions, or with a limit of 0 all of them.
func (c *Client) History(ctx context.Context, stack string, limit int) (History, error) {
	return get[History](ctx, c, pathOf(stack)+"/versions", url.Values{"limit": {strconv.Itoa(limit)}})
}
