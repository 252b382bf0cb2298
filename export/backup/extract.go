package backup

import (
	"context"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/eject"
)

// Extract writes what ejecting the store would have written at the time of the backup.
func (b *Backup) Extract(ctx context.Context, options export.Options, to eject.Settings) (export.Report, error) {
	mounted, err := b.mount(ctx, options)
	if err != nil {
		return export.Report{}, err
	}
	defer mounted.Close()
	report, err := eject.RunOnCopy(ctx, options, mounted.store, b.Manifest.Store, to)
	if err != nil {
		return report, err
	}
	for _, absent := range mounted.absent {
		if !absent.Deleted {
			report.Stacks = append(report.Stacks, absent)
		}
	}
	return report, nil
}
