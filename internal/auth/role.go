package auth

import (
	"slices"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Role is a set of actions. Its text is stored format.
type Role string

// From Viewer to Admin, each includes the one before. Outputs stands apart, and is included from Planner on.
const (
	Outputs    Role = "outputs"
	Viewer     Role = "viewer"
	Reader     Role = "reader"
	Planner    Role = "planner"
	Writer     Role = "writer"
	Maintainer Role = "maintainer"
	Admin      Role = "admin"
)

var ladder = []Role{Viewer, Reader, Planner, Writer, Maintainer, Admin}

// adds has every action that a token can be allowed. One that is not here is refused to all.
var adds = map[Role][]audit.Action{
	Outputs: {audit.FindStack, audit.ReadOutputs, audit.DecryptOutputs, audit.ShowSecrets},
	Viewer: {
		audit.FindStack, audit.ViewStack, audit.ViewState, audit.ReadHistory, audit.ReadEvents, audit.CompareStates,
		audit.SearchStates, audit.ListDependents,
	},
	Reader: {audit.ReadState, audit.ReadOutputs, audit.ShowSecrets, audit.ExportHistory},
	Planner: {
		audit.Encrypt, audit.Decrypt, audit.DecryptOutputs, audit.CreateUpdate, audit.StartPreview, audit.LockToPlan,
		audit.Unlock,
	},
	Writer: {
		audit.CreateStack, audit.TagStack, audit.RenameStack, audit.StartUpdate, audit.CancelUpdate,
		audit.ImportState, audit.ImportHistory, audit.Lock, audit.WriteState, audit.BreakOwnLock, audit.DeleteEmpty,
	},
	Maintainer: {
		audit.RollBack, audit.Accept, audit.Freeze, audit.Unfreeze, audit.PinVersion, audit.Protect,
		audit.DeleteStack, audit.UndeleteStack, audit.PurgeStack, audit.BreakLock, audit.ImportProtected,
		audit.AcceptNames, audit.SetRule, audit.RemoveRule,
	},
	Admin: {
		audit.CreateToken, audit.ListTokens, audit.RevokeToken, audit.AddGrant, audit.ListGrants, audit.RemoveGrant,
		audit.AddTrust, audit.ListTrust, audit.RemoveTrust, audit.ReadAudit, audit.AddWebhook, audit.ListWebhooks,
		audit.RemoveWebhook, audit.PauseWebhook, audit.ResumeWebhook, audit.TestWebhook, audit.ResumeToken,
		audit.RotateToken, audit.ChooseRetention, audit.Examine,
	},
}

// toFinish is what the token that took a lock may do to that stack, whatever has become of its grants and its time.
var toFinish = []audit.Action{
	audit.FindStack, audit.ReadState, audit.Encrypt, audit.Decrypt, audit.DecryptOutputs, audit.LockToPlan,
	audit.Lock, audit.WriteState, audit.Unlock, audit.CancelUpdate, audit.BreakOwnLock,
}

// Validate says if there is no such role.
func (r Role) Validate() error {
	if adds[r] == nil {
		return fault.Invalid.Errorf(
			"%.50q is not a role: choose viewer, reader, planner, writer, maintainer, admin or outputs", string(r))
	}
	return nil
}

func (r Role) allows(action audit.Action) bool {
	includes := func(lower Role) bool { return slices.Contains(adds[lower], action) }
	return includes(r) || slices.ContainsFunc(ladder[:slices.Index(ladder, r)+1], includes)
}

// leastRoleFor is for telling someone what to ask for.
func leastRoleFor(action audit.Action) Role {
	for _, role := range ladder {
		if role.allows(action) {
			return role
		}
	}
	return Admin
}
