package adopt

import (
	"context"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// Restore makes a new stack of a history from a backup, and holds it for that doubt. It never adds to a stack.
func Restore(
	ctx context.Context, options export.Options, into *store.Store, source stream.Stack, h stream.History,
	doubt stack.Doubt, report *export.StackReport,
) error {
	im := &stackImport{
		store: into, caller: options.Caller(), dryRun: options.DryRun, source: source, report: report, restored: doubt,
	}
	if err := im.run(ctx, h); err != nil {
		return err
	}
	if im.mayUseService() {
		report.Notef("%s", configAdvice(im.head))
	}
	return nil
}

// startRestored makes the target a new stack. Its name may be that of a deleted one, since it comes with a state.
func (im *stackImport) startRestored(ctx context.Context, index []stream.Mark, tags stack.Tags) error {
	name := im.source.Name
	_, taken, err := registry.ByName(ctx, im.store.Catalog, name)
	if err != nil {
		return err
	}
	if taken {
		return fault.Conflict.Errorf("stack %s already exists, and nothing is overwritten: choose another name, "+
			"or use --as-new-version", name)
	}
	if err := im.startNew(index, tags); err != nil {
		return err
	}
	im.target.Doubt = im.restored
	return nil
}
