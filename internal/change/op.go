package change

// An Op is a kind of change. Each has one row in the table of rules.
type Op string

// The life of a stack.
const (
	CreateStack     Op = "create a stack for a client"
	DeclareStack    Op = "create a stack by the command"
	RenameStack     Op = "rename a stack"
	DeletePulumi    Op = "delete a Pulumi stack"
	DeleteTerraform Op = "delete a Terraform stack"
	UndeleteStack   Op = "undelete a stack"
	PurgeStack      Op = "purge a stack"
	TagStack        Op = "tag a stack"
	PinVersion      Op = "pin a version"
	Freeze          Op = "freeze a stack"
	Unfreeze        Op = "unfreeze a stack"
	Protect         Op = "protect a stack"
	Accept          Op = "accept a state"
)

// Versions that no run made.
const (
	ImportState   Op = "import a state"
	RollBack      Op = "roll back"
	AdoptStack    Op = "adopt a new stack"
	AdoptVersions Op = "adopt more versions"
)

// A Pulumi update.
const (
	CreateUpdate   Op = "create an update"
	StartPreview   Op = "start a preview"
	StartRefresh   Op = "start a refresh" // or any other update that leaves the cloud alone
	StartDeploy    Op = "start a deployment"
	DrawTicket     Op = "draw a checkpoint's ticket"
	SaveCheckpoint Op = "save a checkpoint"
	CompleteUpdate Op = "complete an update"
	CancelUpdate   Op = "cancel an update"
	ExpireUpdate   Op = "take an expired lease"
	AbandonUpdate  Op = "abandon a failed start"
	FoldUpdate     Op = "fold an update"
	FoldPreview    Op = "fold a preview"
)

// A Terraform run, and the locks of both tools.
const (
	LockToPlan  Op = "lock to plan"
	LockToApply Op = "lock to apply"
	LockToPush  Op = "lock to push"
	WriteState  Op = "write a state"
	PushState   Op = "push a state under a lock to apply"
	KeepRefused Op = "keep a refused write"
	Unlock      Op = "unlock"
	BreakLock   Op = "break a lock"
	ReportLock  Op = "report an overdue lock"
)

// The operator's work on a stack.
const (
	Collect      Op = "apply retention"
	RotateKey    Op = "rotate a stack's key"
	CopyStack    Op = "copy a stack with its store"
	RestoreStack Op = "restore a stack into a store in use"
)

// Changes to the store as a whole, for [Committer.CommitStore].
const (
	CreateToken   Op = "create a token"
	RotateToken   Op = "rotate a token"
	RevokeToken   Op = "revoke a token"
	ResumeTokens  Op = "resume tokens"
	AddGrant      Op = "add a grant"
	RemoveGrant   Op = "remove a grant"
	AddTrust      Op = "add a trust rule"
	RemoveTrust   Op = "remove a trust rule"
	AddWebhook    Op = "add a webhook"
	RemoveWebhook Op = "remove a webhook"
	PauseWebhook  Op = "pause a webhook"
	ResumeWebhook Op = "resume a webhook"
	TestWebhook   Op = "test a webhook"
	SignIn        Op = "sign in"
	SignOut       Op = "sign out"
	DropSpent     Op = "drop spent tokens"
	SaveOutcome   Op = "save an outcome"
	ChangeKeys    Op = "note a change to the key ring"
	ChangeRoster  Op = "enter or leave the roster"
	AcceptNames   Op = "accept names in doubt"
	SetRule       Op = "set a standing rule"
	RemoveRule    Op = "remove a standing rule"
	MarkMoved     Op = "mark stacks as moved"
	MarkTransfer  Op = "mark a transfer"
)
