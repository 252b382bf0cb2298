package migrate

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/store"
)

// handOverNames lets the target give out the names that have moved. The target refuses all other names, which the
// source still serves.
func (m *migration) handOverNames(ctx context.Context) error {
	filling := &m.target.Filling
	switch {
	case m.Pattern.All():
		filling.Only = m.target.Selected.Elsewhere.Only
	case filling.Unfinished:
		filling.Only = []catalog.Pattern{m.Pattern}
	case len(filling.Only) > 0 && !slices.Contains(filling.Only, m.Pattern):
		filling.Only = append(filling.Only, m.Pattern)
	}
	return m.target.SaveFilling(ctx)
}

// ClaimNames lets a store that has taken over only some names give out all others too.
func ClaimNames(ctx context.Context, options export.Options, target *store.Store) (Report, error) {
	report := Report{Report: export.Report{DryRun: options.DryRun}}
	filling, err := catalog.ReadFilling(ctx, target.Catalog)
	if err != nil {
		return report, err
	}
	report.Claimed = len(filling.Only) > 0
	if !report.Claimed || options.DryRun {
		return report, nil
	}
	return report, claimNames(ctx, target.Catalog, options.Actor)
}
