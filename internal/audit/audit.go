// Package audit records who did what. An entry is written in the transaction of the change that it describes.
package audit

// An Action is something that a caller can ask for. Access is decided, and entries are written, in these terms.
type Action string

// Reading.
const (
	ViewUser      Action = "user.view"
	ListStacks    Action = "stack.list"
	ViewStack     Action = "stack.view"
	ReadHistory   Action = "history.read"
	ReadEvents    Action = "events.read"
	ReadState     Action = "state.read"
	CompareStates Action = "state.compare"
	SearchStates  Action = "state.search"
	ReadOutputs   Action = "outputs.read"
	Encrypt       Action = "secret.encrypt"
	Decrypt       Action = "secret.decrypt"
)

// Changing a stack.
const (
	CreateStack   Action = "stack.create"
	TagStack      Action = "stack.tag"
	PinVersion    Action = "version.pin"
	RenameStack   Action = "stack.rename"
	DeleteStack   Action = "stack.delete"
	UndeleteStack Action = "stack.undelete"
	PurgeStack    Action = "stack.purge"
	ImportState   Action = "state.import"
	RollBack      Action = "state.rollback"
	WriteState    Action = "state.write"
	KeepRefused   Action = "state.keep-refused"
	Lock          Action = "lock.take"
	Unlock        Action = "lock.release"
	BreakLock     Action = "lock.break"
)

// Restricting a stack.
const (
	Freeze    Action = "stack.freeze"
	Unfreeze  Action = "stack.unfreeze"
	Protect   Action = "stack.protect"
	TripGuard Action = "guard.trip"
	LiftHold  Action = "guard.lift"
	Accept    Action = "guard.accept"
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
	CreateToken Action = "token.create"
	ListKeys    Action = "keys.list"
	AddKey      Action = "keys.add"
	RemoveKey   Action = "keys.remove"
	RotateKeys  Action = "keys.rotate"
	Verify      Action = "store.verify"
	Collect     Action = "store.collect"
	Recover     Action = "store.recover"
	Deny        Action = "access.deny"
)
