// Package failpoint names bugs that a test can switch on, to show that the soak would catch them.
//
// In a normal build [Active] is always false, and the compiler drops the code behind it. A binary that is built with
// [Tag] has the one bug that [Variable] names.
package failpoint

const (
	// Tag is the build tag that compiles the bugs in.
	Tag = "failpoints"
	// Variable is the environment variable that holds the active bug's name.
	Variable = "FAILPOINT"
)

// A Name identifies a bug.
type Name string

const (
	// NoTerraformFence accepts a Terraform write whoever holds the lock.
	NoTerraformFence Name = "NoTerraformFence"
	// NoJournalFence accepts a journal batch from an update that has ended or has lost its lock.
	NoJournalFence Name = "NoJournalFence"
	// DropJournalBatch acknowledges a journal batch and does not store it.
	DropJournalBatch Name = "DropJournalBatch"
	// LoseJournalsAtStart deletes every stored journal batch when a server starts.
	LoseJournalsAtStart Name = "LoseJournalsAtStart"
	// NoHealing goes on with a database that has failed over, as if it had lost nothing.
	NoHealing Name = "NoHealing"
	// AcknowledgeEarly answers a commit before its segment is in the blobs.
	AcknowledgeEarly Name = "AcknowledgeEarly"
)

// All returns every name.
func All() []Name {
	return []Name{NoTerraformFence, NoJournalFence, DropJournalBatch, LoseJournalsAtStart, NoHealing, AcknowledgeEarly}
}
