package client

import "time"

// Root is the path of the API, below the server's URL.
const Root = "/api/statekeep/v1"

// Product is how a server says that it is a Statekeep.
const Product = "statekeep"

// Identity is the answer at Root.
type Identity struct {
	Product string `json:"product"`
}

// Stack is a stack of either tool.
type Stack struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Tool    string `json:"tool"`
	Version int    `json:"version"`
	Pins    []int  `json:"pins,omitempty"`
}

// Lock is the lock on a stack.
type Lock struct {
	ID          string    `json:"id"`
	Operation   string    `json:"operation"`
	Who         string    `json:"who,omitempty"`
	User        string    `json:"user"`
	Address     string    `json:"address"`
	TakenAt     time.Time `json:"takenAt"`
	HeartbeatAt time.Time `json:"heartbeatAt"`
}

// History is a stack's versions and refused writes, each the newest first.
type History struct {
	Stack    Stack     `json:"stack"`
	Lock     *Lock     `json:"lock,omitempty"`
	Versions []Version `json:"versions"`
	Refused  []Version `json:"refused"`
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
	Size      int64     `json:"size"`
	Flags     []string  `json:"flags,omitempty"`
	Problem   string    `json:"problem,omitempty"`

	Message   string          `json:"message,omitempty"`
	Commit    string          `json:"commit,omitempty"`
	Changes   map[string]int  `json:"changes,omitempty"`
	Terraform *TerraformWrite `json:"terraform,omitempty"`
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

// UnlockRequest asks to break a stack's lock.
type UnlockRequest struct {
	SetAsideJournal bool `json:"setAsideJournal,omitzero"`
}

// Unlocked says which lock was broken, if there was one.
type Unlocked struct {
	Broken *Lock `json:"broken"`
}

// DeletedRequest picks a deleted stack, and for an undelete may give it a new name.
type DeletedRequest struct {
	ID string `json:"id,omitempty"`
	As string `json:"as,omitempty"`
}
