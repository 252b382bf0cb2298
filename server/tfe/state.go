package tfe

import (
	"crypto/md5" //nolint:gosec // the protocol's check against a damaged upload
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

const downloadPath = "/current-state"

type versionAttributes struct {
	Serial      uint64 `json:"serial"`
	Status      string `json:"status"`
	DownloadURL string `json:"hosted-state-download-url"`
}

// versionOf describes a workspace's current state. The URL names no host, since the clients send their token there.
func versionOf(x *web.Exchange, h tfrun.Handle, serial uint64) resource[versionAttributes] {
	download := x.Root() + base + "workspaces/" + workspaceID(h) + downloadPath
	return resource[versionAttributes]{
		Type: "state-versions", ID: fmt.Sprint("sv-", serial),
		Attributes: versionAttributes{Serial: serial, Status: "finalized", DownloadURL: download},
	}
}

func (a adapter) currentVersion(x *web.Exchange, h tfrun.Handle) error {
	head, err := a.Inspect.TerraformHead(x.Context(), x.Caller, h.Stack)
	if errors.Is(err, inspect.ErrNoState) {
		return absent(err)
	}
	if err != nil {
		return err
	}
	if head.Damage != nil {
		return head.Damage
	}
	return reply(x, http.StatusOK, versionOf(x, h, head.Terraform.Serial))
}

func (a adapter) download(x *web.Exchange, h tfrun.Handle) error {
	state, err := a.Inspect.ExportOrOutputs(x.Context(), x.Caller, h.Stack)
	if err != nil {
		return err
	}
	return x.Send(state)
}

// newVersion leaves out the two copies that come with a state: its outputs, and what `show -json` makes of it. OpenTofu
// sends both in the clear beside an encrypted state, so they are never decoded or kept.
type newVersion struct {
	State  []byte `json:"state"`
	MD5    string `json:"md5"`
	Serial uint64 `json:"serial"`
	Force  bool   `json:"force"`
}

// errSendInline has the words that make a client send its state in this request, and not to an upload URL. Then the
// token, the lock and the state arrive together, and a refused state can be kept aside.
var errSendInline = statusError{
	fault.Invalid.Errorf("param is missing or the value is empty: state"), http.StatusUnprocessableEntity,
}

func (a adapter) write(x *web.Exchange, h tfrun.Handle) error {
	var sent newVersion
	err := a.Runs.WriteWorkspace(x.Context(), x.Caller, h, func() (_ tfrun.Payload, err error) {
		sent, err = a.readVersion(x)
		return tfrun.Payload{State: sent.State, Forced: sent.Force}, err
	})
	switch {
	case err == nil:
		return reply(x, http.StatusCreated, versionOf(x, h, sent.Serial))
	case errors.Is(err, errSendInline), errors.Is(err, fault.Unavailable):
		return err // The client sends the request again.
	case errors.Is(err, fault.Conflict), errors.Is(err, fault.Gone):
		return err // The run holds no lock.
	}
	return fault.Advise(err, "A run does not unlock after a failed save: if this one took a lock, %s.",
		howToUnlock(h.Stack))
}

func (a adapter) readVersion(x *web.Exchange) (newVersion, error) {
	const formsOfState = 5 // The state and its two copies, each in base64.
	request, err := readData[resource[newVersion]](x, a.StateLimit().Times(formsOfState))
	sent := request.Attributes
	if err != nil {
		return sent, err
	}
	if len(sent.State) == 0 {
		return sent, errSendInline
	}
	sum := md5.Sum(sent.State) //nolint:gosec // see the import
	if !strings.EqualFold(sent.MD5, hex.EncodeToString(sum[:])) {
		return sent, fault.Invalid.Errorf("the state does not match its md5, so it was damaged on the way")
	}
	return sent, a.StateLimit().Check(sent.State)
}
