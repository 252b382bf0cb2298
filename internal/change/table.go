package change

import "github.com/statekeep/statekeep/internal/audit"

// table says which rules hold for which operation. rules.go has what each column checks, and lock.go what each value
// of the column "lock" does. The action is what the caller must be allowed, and what the audit log names.
//
// With "all" in the column "ledger", a change needs a current catalog, and is answered once its record is durable.
// With "say", it takes effect on any catalog, and warns if its record cannot be made durable. With "off" it has none.
var table = map[Op]rules{
	//                ledger    name      vacant    freeze    protect   guard
	//                |    caller    moved     create    hold      replace
	//                |    |    |    |    |    |    |    |    |    |    |    lock, action
	CreateStack:     {all, all, off, all, all, all, off, off, off, off, off, newStack, audit.CreateStack},
	DeclareStack:    {all, all, off, all, all, off, off, off, off, off, off, newStack, audit.CreateStack},
	RenameStack:     {all, all, all, all, all, off, all, off, off, all, off, free, audit.RenameStack},
	DeletePulumi:    {all, all, all, all, off, off, all, all, all, off, off, free, audit.DeleteEmpty},
	DeleteTerraform: {all, all, all, all, off, off, all, all, all, off, off, named, audit.DeleteEmpty},
	UndeleteStack:   {all, all, all, all, all, off, off, off, off, off, off, anyLock, audit.UndeleteStack},
	PurgeStack:      {all, all, all, all, off, off, off, off, off, off, off, anyLock, audit.PurgeStack},
	TagStack:        {all, all, all, all, off, off, off, off, off, off, off, anyLock, audit.TagStack},
	PinVersion:      {all, all, all, all, off, off, off, off, off, off, off, anyLock, audit.PinVersion},
	Freeze:          {all, all, all, all, off, off, off, off, off, off, off, anyLock, audit.Freeze},
	Unfreeze:        {all, all, all, all, off, off, off, off, off, off, off, anyLock, audit.Unfreeze},
	Protect:         {all, all, all, all, off, off, off, off, off, off, off, anyLock, audit.Protect},
	Accept:          {all, all, all, all, off, off, off, off, off, off, off, anyLock, audit.Accept},
	// A rollback is the way out of a hold, and goes through a freeze.
	ImportState:   {all, all, all, all, off, off, all, off, off, all, all, free, audit.ImportState},
	RollBack:      {all, all, all, all, off, off, off, off, off, off, all, free, audit.RollBack},
	AdoptStack:    {all, all, off, all, all, all, off, off, off, off, off, newStack, audit.ImportHistory},
	AdoptVersions: {all, all, all, all, off, off, all, off, off, all, all, free, audit.ImportHistory},
	// A preview changes no state. An update that was let in must be able to save and to end.
	CreateUpdate:   {all, all, all, off, off, off, off, off, off, off, off, anyLock, audit.CreateUpdate},
	StartPreview:   {all, all, all, off, off, off, off, off, off, off, off, anyLock, audit.StartPreview},
	StartRefresh:   {all, all, all, all, off, off, all, off, off, off, off, free, audit.StartUpdate},
	StartDeploy:    {all, all, all, all, off, off, all, all, off, off, off, free, audit.StartUpdate},
	DrawTicket:     {off, off, off, off, off, off, off, off, off, off, off, leased, noAction},
	SaveCheckpoint: {all, off, off, off, off, off, off, off, off, off, off, leased, noAction},
	CompleteUpdate: {all, off, off, off, off, off, off, off, off, off, off, completing, audit.CompleteUpdate},
	CancelUpdate:   {all, all, all, off, off, off, off, off, off, off, off, mayEnd, audit.CancelUpdate},
	ExpireUpdate:   {all, all, all, off, off, off, off, off, off, off, off, lapsed, audit.CancelUpdate},
	AbandonUpdate:  {all, off, off, off, off, off, off, off, off, off, off, anyLock, audit.CancelUpdate},
	FoldUpdate:     {all, off, off, all, off, off, off, off, off, off, all, folding, audit.FoldUpdate},
	FoldPreview:    {all, off, off, off, off, off, off, off, off, off, off, anyLock, noAction},
	// A refused state may be the only trace of what its run made, so next to nothing stops keeping it.
	LockToPlan:  {all, all, all, off, off, off, off, off, off, off, off, takeable, audit.LockToPlan},
	LockToApply: {all, all, all, all, off, off, out, out, off, off, off, takeable, audit.Lock},
	LockToPush:  {all, all, all, all, off, off, out, out, off, out, off, takeable, audit.Lock},
	WriteState:  {all, all, all, all, off, off, out, out, off, out, all, owned, audit.WriteState},
	PushState:   {all, all, all, all, off, off, out, out, off, all, all, owned, audit.WriteState},
	KeepRefused: {all, all, off, off, off, off, off, off, off, off, off, anyLock, audit.WriteState},
	Unlock:      {all, all, all, off, off, off, off, off, off, off, off, mayEnd, audit.Unlock},
	BreakLock:   {all, all, all, off, off, off, off, off, off, off, off, mayEnd, audit.BreakOwnLock},
	ReportLock:  {all, off, off, off, off, off, off, off, off, off, off, anyLock, noAction},
	// An operator holds the store itself. A copy of a store brings its own names.
	Collect:      {all, off, off, all, off, off, off, off, off, off, off, anyLock, audit.Collect},
	RotateKey:    {all, off, off, all, off, off, off, off, off, off, off, anyLock, audit.RotateKeys},
	CopyStack:    {all, off, off, all, off, off, off, off, off, off, off, newStack, audit.Migrate},
	RestoreStack: {all, off, off, all, all, off, off, off, off, off, off, newStack, audit.Restore},
	// Rights can be taken away wherever the catalog answers. Whoever is locked out must be able to sign in.
	CreateToken:   {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.CreateToken},
	RotateToken:   {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.RotateToken},
	RevokeToken:   {say, all, off, say, off, off, off, off, off, off, off, wholeStore, audit.RevokeToken},
	ResumeTokens:  {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.ResumeToken},
	AddGrant:      {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.AddGrant},
	RemoveGrant:   {say, all, off, say, off, off, off, off, off, off, off, wholeStore, audit.RemoveGrant},
	AddTrust:      {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.AddTrust},
	RemoveTrust:   {say, all, off, say, off, off, off, off, off, off, off, wholeStore, audit.RemoveTrust},
	AddWebhook:    {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.AddWebhook},
	RemoveWebhook: {say, all, off, say, off, off, off, off, off, off, off, storeRow, audit.RemoveWebhook},
	PauseWebhook:  {say, all, off, say, off, off, off, off, off, off, off, storeRow, audit.PauseWebhook},
	ResumeWebhook: {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.ResumeWebhook},
	TestWebhook:   {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.TestWebhook},
	SignIn:        {say, all, off, off, off, off, off, off, off, off, off, storeRow, audit.SignIn},
	SignOut:       {say, all, off, off, off, off, off, off, off, off, off, storeRow, audit.SignOut},
	DropSpent:     {all, off, off, off, off, off, off, off, off, off, off, storeRow, noAction},
	SaveOutcome:   {off, off, off, off, off, off, off, off, off, off, off, storeRow, noAction},
	ChangeKeys:    {say, off, off, off, off, off, off, off, off, off, off, storeRow, noAction},
	ChangeRoster:  {all, off, off, off, off, off, off, off, off, off, off, storeRow, noAction},
	AcceptNames:   {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.AcceptNames},
	MarkMoved:     {all, off, off, off, off, off, off, off, off, off, off, wholeStore, audit.Migrate},
	MarkTransfer:  {all, off, off, off, off, off, off, off, off, off, off, storeRow, noAction},
	// Once a freeze is answered, no commit that began before it may still end.
	SetRule:    {all, all, off, off, off, off, off, off, off, off, off, wholeStore, audit.SetRule},
	RemoveRule: {all, all, off, off, off, off, off, off, off, off, off, storeRow, audit.RemoveRule},
}

// rules is one row of the table. Rows do not name their fields, so a new column does not compile until every row has
// a cell for it.
type rules struct {
	ledger, caller, name, moved, vacant, create, freeze, hold, protect, replace, guard cell

	lock   lockRule
	action audit.Action
}

// ofStore tells an operation on the store as a whole from one on a stack.
func (r rules) ofStore() bool { return r.lock == storeRow || r.lock == wholeStore }

// A cell says to whom a rule applies.
type cell int

const (
	off cell = iota // to nobody
	all             // to everyone
	out             // to outsiders: everyone but the holder of a lock for writing, who was let in before
	say             // to nobody, but the answer to a change of the store warns of what the rule found
)

const noAction audit.Action = ""

// Action returns what a caller must be allowed in order to commit op.
func (op Op) Action() audit.Action { return table[op].action }
