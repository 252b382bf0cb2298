package migrate

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// handOverNames lets the target give out the names that have moved. The target refuses all other names, which the
// source still serves.
func (m *migration) handOverNames(ctx context.Context) error {
	transfer := &m.target.Transfer
	switch {
	case m.Pattern.All():
		transfer.Only = m.target.Selected.Elsewhere().Only
	case transfer.Unfinished:
		transfer.Only = []stack.Pattern{m.Pattern}
	case len(transfer.Only) > 0 && !slices.Contains(transfer.Only, m.Pattern):
		transfer.Only = append(transfer.Only, m.Pattern)
	}
	transfer.FormerNames = m.target.Selected.Elsewhere().FormerNames
	return m.target.SaveTransfer(ctx)
}

// ClaimNames lets a store that has taken over only some names give out all others too.
func ClaimNames(ctx context.Context, options export.Options, target *store.Store) (Report, error) {
	report := Report{Report: export.Report{DryRun: options.DryRun}}
	transfer, err := registry.ReadTransfer(ctx, target.Catalog)
	if err != nil {
		return report, err
	}
	report.Claimed = len(transfer.Only)+len(transfer.FormerNames) > 0
	if !report.Claimed || options.DryRun {
		return report, nil
	}
	return report, claimNames(ctx, target, options.Actor)
}
