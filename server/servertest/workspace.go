package servertest

import (
	"crypto/md5" //nolint:gosec // the protocol's checksum
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/stack"
)

// AsCloudBackend returns a client with the headers of Terraform's cloud and remote backends.
func (c Client) AsCloudBackend(token string) Client {
	return c.With("Authorization", "Bearer "+token).With("Terraform-Version", "1.15.5")
}

// WorkspacePath returns the path at which those backends look a stack up.
func WorkspacePath(name stack.Name) string {
	return "/api/v2/organizations/" + name.Org + "/workspaces/" + name.Workspace()
}

// A Workspace is a stack as one run of those backends has looked it up.
type Workspace struct {
	Client
	// Path has the ID that the run was given.
	Path string
}

// Workspace looks up a stack that exists.
func (c Client) Workspace(token, name string) Workspace {
	c.t.Helper()
	parsed, err := stack.ParseName(name)
	require.NoError(c.t, err)
	workspace, answer := c.FindWorkspace(token, parsed)
	answer.Is(http.StatusOK)
	return workspace
}

// FindWorkspace never fails the test. The workspace is of use only if the answer is a 200.
func (c Client) FindWorkspace(token string, name stack.Name) (Workspace, Response) {
	c = c.AsCloudBackend(token)
	answer := c.Get(WorkspacePath(name))
	var found struct{ Data struct{ ID string } }
	_ = json.Unmarshal([]byte(answer.Body), &found) // The status says whether there is one.
	return Workspace{Client: c, Path: "/api/v2/workspaces/" + found.Data.ID}, answer
}

// Lock asks for the lock.
func (w Workspace) Lock() Response { return w.Post(w.Path+"/actions/lock", "") }

// Unlock releases the run's own lock.
func (w Workspace) Unlock() Response { return w.Post(w.Path+"/actions/unlock", "") }

// ForceUnlock breaks any lock.
func (w Workspace) ForceUnlock() Response { return w.Post(w.Path+"/actions/force-unlock", "") }

// Current asks for the current state's version.
func (w Workspace) Current() Response { return w.Get(w.Path + "/current-state-version") }

// Download asks for the current state.
func (w Workspace) Download() Response { return w.Get(w.Path + "/current-state") }

// Write sends a state as an apply does.
func (w Workspace) Write(state string) Response {
	return w.Post(w.Path+"/state-versions", NewVersion(state, false))
}

// Push sends a state as `state push -force` does.
func (w Workspace) Push(state string) Response {
	return w.Post(w.Path+"/state-versions", NewVersion(state, true))
}

// NewVersion returns the body that brings a state.
func NewVersion(state string, force bool) string {
	return fmt.Sprintf(`{"data":{"type":"state-versions","attributes":{"state":%q,"md5":"%x","force":%t}}}`,
		base64.StdEncoding.EncodeToString([]byte(state)), md5.Sum([]byte(state)), force) //nolint:gosec // see the import
}
