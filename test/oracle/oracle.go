// Package oracle replays journals with Pulumi's own code, for Statekeep's replayer to be held against.
package oracle

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/pulumi/pulumi/pkg/v3/backend"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
)

// Replay applies journal batches to an exported state. It sorts the entries and drops repeats, which Pulumi's
// replayer leaves to its caller.
func Replay(base []byte, batches [][]byte) (apitype.TypedDeployment, error) {
	var state apitype.TypedDeployment
	if err := json.Unmarshal(base, &state); err != nil {
		return state, err
	}
	var entries []apitype.JournalEntry
	for _, text := range batches {
		var batch apitype.JournalEntries
		if err := json.Unmarshal(text, &batch); err != nil {
			return state, err
		}
		entries = append(entries, batch.Entries...)
	}
	slices.SortFunc(entries, func(a, b apitype.JournalEntry) int { return cmp.Compare(a.SequenceID, b.SequenceID) })
	replayer := backend.NewJournalReplayer(state.Deployment)
	for _, entry := range slices.CompactFunc(entries, func(a, b apitype.JournalEntry) bool {
		return a.SequenceID == b.SequenceID
	}) {
		if err := replayer.Add(entry); err != nil {
			return state, err
		}
	}
	return replayer.GenerateDeployment()
}

// comparableJSON returns a state's JSON without what Pulumi's replayer leaves to chance: the manifest, and the order of
// the pending operations.
func comparableJSON(state apitype.TypedDeployment) (string, error) {
	state.Deployment.Manifest = apitype.ManifestV1{}
	slices.SortFunc(state.Deployment.PendingOperations, func(a, b apitype.OperationV2) int {
		return cmp.Or(cmp.Compare(a.Resource.URN, b.Resource.URN), cmp.Compare(a.Type, b.Type),
			cmp.Compare(a.Resource.ID, b.Resource.ID))
	})
	text, err := json.MarshalIndent(state, "", " ")
	return string(text), err
}
