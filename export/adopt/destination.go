package adopt

import (
	"context"
	"errors"
	"io"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stackconfig"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/store"
)

// A Destination opens the place that the stacks go to. url is where clients reach that.
type Destination func(ctx context.Context, options export.Options, url string) (destination, error)

type destination interface {
	io.Closer
	adopted(ctx context.Context) ([]Adopted, error)
	// add takes what is new of a history, whole or not at all. If the stack's config file can have secrets under a
	// server's key, it returns the means to put those under the new one.
	add(
		ctx context.Context, source stream.Stack, h stream.History, earlier earlierAdoptions,
		report *export.StackReport,
	) (*stackconfig.Rekeying, error)
}

// IntoStore is for someone who holds the store's key.
func IntoStore(open export.Opener) Destination {
	return func(ctx context.Context, options export.Options, url string) (destination, error) {
		into := storeDestination{caller: auth.Operator(options.Actor), url: url, dryRun: options.DryRun}
		opened, err := open(ctx, store.Options{Create: true, DryRun: options.DryRun})
		if options.DryRun && errors.Is(err, store.ErrNoStore) {
			return into, nil
		}
		into.store = opened
		return into, err
	}
}

type storeDestination struct {
	// store is nil in a dry run into a place that has no store yet.
	store  *store.Store
	caller auth.Caller
	url    string
	dryRun bool
}

func (d storeDestination) Close() error {
	if d.store == nil {
		return nil
	}
	return d.store.Close()
}

func (d storeDestination) adopted(ctx context.Context) ([]Adopted, error) {
	if d.store == nil {
		return nil, nil
	}
	return adoptedIn(ctx, d.store, d.caller)
}

func (d storeDestination) add(
	ctx context.Context, source stream.Stack, h stream.History, earlier earlierAdoptions, report *export.StackReport,
) (*stackconfig.Rekeying, error) {
	im := &stackImport{
		store:   d.store,
		caller:  d.caller,
		origin:  states.Origin{URL: d.url},
		dryRun:  d.dryRun,
		source:  source,
		earlier: earlier,
		report:  report,
	}
	if err := im.run(ctx, h); err != nil || !im.mayUseService() {
		return nil, err
	}
	return &stackconfig.Rekeying{Seal: stream.Sealer(im.encrypt).SealAll, RevealDone: im.decrypt}, nil
}
