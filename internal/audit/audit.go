// Package audit owns the log of who did what. An entry is written in the transaction of the change that it
// describes.
package audit

import "slices"

// An Action is something that a caller can ask for. Access is decided, and entries are written, in these terms.
type Action string

// Reading.
const (
	ViewUser       Action = "user.view"
	ListStacks     Action = "stack.list"
	FindStack      Action = "stack.find" // as the Pulumi CLI does before anything else
	ViewStack      Action = "stack.view"
	ListDependents Action = "stack.dependents"
	ViewState      Action = "state.view" // masked
	ReadHistory    Action = "history.read"
	ReadEvents     Action = "events.read"
	ReadState      Action = "state.read"
	CompareStates  Action = "state.compare"
	SearchStates   Action = "state.search"
	ReadOutputs    Action = "outputs.read"
	Encrypt        Action = "secret.encrypt"
	Decrypt        Action = "secret.decrypt"
	DecryptOutputs Action = "secret.decrypt-outputs"
	ShowSecrets    Action = "secret.show"
)

// Changing a stack.
const (
	CreateStack     Action = "stack.create"
	TagStack        Action = "stack.tag"
	PinVersion      Action = "version.pin"
	RenameStack     Action = "stack.rename"
	DeleteStack     Action = "stack.delete"
	DeleteEmpty     Action = "stack.delete-empty"
	UndeleteStack   Action = "stack.undelete"
	PurgeStack      Action = "stack.purge"
	ImportState     Action = "state.import"
	ImportProtected Action = "state.import-protected"
	RollBack        Action = "state.rollback"
	WriteState      Action = "state.write"
	KeepRefused     Action = "state.keep-refused"
	LockToPlan      Action = "lock.plan"
	Lock            Action = "lock.take"
	Unlock          Action = "lock.release"
	BreakOwnLock    Action = "lock.break-own"
	BreakLock       Action = "lock.break"
)

// Restricting a stack.
const (
	Freeze    Action = "stack.freeze"
	Unfreeze  Action = "stack.unfreeze"
	Protect   Action = "stack.protect"
	TripGuard Action = "guard.trip"
	LiftHold  Action = "guard.lift"
	Accept    Action = "guard.accept"

	SetRule         Action = "rule.set"
	ListRules       Action = "rule.list"
	RemoveRule      Action = "rule.remove"
	ChooseRetention Action = "rule.choose-retention"
)

// The life of a Pulumi update.
const (
	CreateUpdate   Action = "update.create"
	StartPreview   Action = "update.preview"
	StartUpdate    Action = "update.start"
	CompleteUpdate Action = "update.complete"
	CancelUpdate   Action = "update.cancel"
	ExpireUpdate   Action = "update.expire"
	FoldUpdate     Action = "update.fold"
)

// Moving whole histories.
const (
	ExportHistory Action = "history.export"
	ImportHistory Action = "history.import"
	BackUp        Action = "backup.create"
	Restore       Action = "backup.restore"
	Drill         Action = "backup.drill"
	Migrate       Action = "store.migrate"
	UndoMigration Action = "store.migrate-undo"
)

// Running the store.
const (
	ListKeys    Action = "keys.list"
	AddKey      Action = "keys.add"
	RemoveKey   Action = "keys.remove"
	RotateKeys  Action = "keys.rotate"
	Examine     Action = "store.examine"
	Verify      Action = "store.verify"
	Collect     Action = "store.collect"
	Recover     Action = "store.recover"
	Heal        Action = "store.heal"
	Doubt       Action = "store.doubt"
	AcceptNames Action = "store.accept-names"
)

// Signing in, and being refused.
const (
	SignIn     Action = "access.sign-in"
	FailSignIn Action = "access.sign-in-failed"
	SignOut    Action = "access.sign-out"
	Deny       Action = "access.deny"
)

// Administering a team.
const (
	CreateToken   Action = "token.create"
	ListTokens    Action = "token.list"
	RotateToken   Action = "token.rotate"
	RevokeToken   Action = "token.revoke"
	ResumeToken   Action = "token.resume"
	AddGrant      Action = "grant.add"
	ListGrants    Action = "grant.list"
	RemoveGrant   Action = "grant.remove"
	AddTrust      Action = "trust.add"
	ListTrust     Action = "trust.list"
	RemoveTrust   Action = "trust.remove"
	AddWebhook    Action = "webhook.add"
	ListWebhooks  Action = "webhook.list"
	RemoveWebhook Action = "webhook.remove"
	PauseWebhook  Action = "webhook.pause"
	ResumeWebhook Action = "webhook.resume"
	TestWebhook   Action = "webhook.test"
	DropDelivery  Action = "webhook.give-up"
	ReadAudit     Action = "audit.read"
)

// reads has the actions whose entries can be given a retention.
var reads = []Action{
	ViewUser, ListStacks, FindStack, ViewStack, ListDependents, ViewState, ReadHistory, ReadEvents, ReadState,
	CompareStates, SearchStates, ReadOutputs, Encrypt, Decrypt, DecryptOutputs, ShowSecrets, ExportHistory, ListKeys,
	ListRules,
}

// changesNothing has the actions that are audited without a change.
var changesNothing = slices.Concat(reads, []Action{BackUp, Drill, Verify, FailSignIn, Deny, DropDelivery})

// changes has all other actions.
var changes = []Action{
	CreateStack, TagStack, PinVersion, RenameStack, DeleteStack, DeleteEmpty, UndeleteStack, PurgeStack, ImportState,
	ImportProtected, RollBack, WriteState, KeepRefused, LockToPlan, Lock, Unlock, BreakOwnLock, BreakLock, Freeze,
	Unfreeze, Protect, TripGuard, LiftHold, Accept, SetRule, RemoveRule, ChooseRetention, CreateUpdate, StartPreview,
	StartUpdate, CompleteUpdate, CancelUpdate, ExpireUpdate, FoldUpdate, ImportHistory, Restore, Migrate,
	UndoMigration, AddKey, RemoveKey, RotateKeys, Examine, Collect, Recover, Heal, Doubt, AcceptNames, SignIn,
	SignOut, CreateToken, ListTokens, RotateToken, RevokeToken, ResumeToken, AddGrant, ListGrants, RemoveGrant,
	AddTrust, ListTrust, RemoveTrust, AddWebhook, ListWebhooks, RemoveWebhook, PauseWebhook, ResumeWebhook,
	TestWebhook, ReadAudit,
}

// IsChange reports whether the ledger keeps the entries of the action.
func (a Action) IsChange() bool { return !slices.Contains(changesNothing, a) }
