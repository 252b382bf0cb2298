package history

import "slices"

// A Flag marks a version that deserves a second look. docs/reference/console.md explains each.
type Flag = string

// Flags about a state.
const (
	FlagIntegrity      Flag = "integrity"
	FlagPending        Flag = "pending-operations"
	FlagForeignURNs    Flag = "foreign-urns"
	FlagForeignSecrets Flag = "foreign-secrets"
)

// Flags about a write.
const (
	FlagGuard           Flag = "guard"
	FlagSecretsChanged  Flag = "secrets-provider-changed"
	FlagJournalGap      Flag = "journal-gap"
	FlagJournalSetAside Flag = "journal-set-aside"
	FlagStateLost       Flag = "state-lost"
	FlagSerialLowered   Flag = "serial-lowered"
	FlagSerialRepeated  Flag = "serial-repeated"
	FlagLineageChanged  Flag = "lineage-changed"
)

// AllFlags returns the flags about the write and about its state.
func (v Version) AllFlags() []Flag { return slices.Concat(v.Flags, v.State.Flags) }

// NoteIntegrity flags a state that its tool would refuse to load. A nil problem is none.
func (c *Content) NoteIntegrity(problem error) {
	if problem != nil {
		c.Flags = append(c.Flags, FlagIntegrity)
		c.Problem = problem.Error()
	}
}
