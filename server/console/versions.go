package console

import (
	"cmp"
	"strings"

	"github.com/statekeep/statekeep/history"
)

// verb says what a version did, in its tool's own word.
func verb(v history.Version) string {
	if v.Terraform != nil && v.Kind == history.KindWrite {
		return short(cmp.Or(strings.ToLower(strings.TrimPrefix(v.Terraform.Operation, "OperationType")), "write"))
	}
	return short(string(v.Kind))
}

type stepCount struct {
	Op    string
	Count int
}

// steps orders a version's counts of changes, with the unchanged last.
func steps(changes map[string]int) (counts []stepCount) {
	for _, op := range stepOrder {
		if changes[op] > 0 {
			counts = append(counts, stepCount{op, changes[op]})
		}
	}
	return counts
}

var stepOrder = []string{"create", "import", "update", "replace", "delete", "discard", "read", "same"}

var flagMeanings = map[history.Flag]string{
	history.FlagGuard:           "It lost resources in a way that tripped the guard.",
	history.FlagPending:         "An operation was in flight when it ended.",
	history.FlagIntegrity:       "Its client would refuse to load this state.",
	history.FlagForeignURNs:     "It holds another stack's resources.",
	history.FlagForeignSecrets:  "Its secrets are under another server's key, or that of a stack that is not here.",
	history.FlagSecretsChanged:  "Its secrets provider is not that of the version before.",
	history.FlagJournalGap:      "The CLI gave up on part of its journal. The rest was applied.",
	history.FlagJournalSetAside: "Its journal was damaged, and this is the state from before it.",
	history.FlagStateLost:       "The backend that it came from had no state for it, so this is the one before.",
	history.FlagSerialLowered:   "Its serial is lower than an earlier one.",
	history.FlagSerialRepeated:  "Its serial is that of the version before.",
	history.FlagLineageChanged:  "Its lineage is not that of the version before.",
}

func explainFlag(flag history.Flag) string { return flagMeanings[flag] }
