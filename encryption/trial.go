package encryption

import (
	"context"
	"io"
)

// A Trial is what came of opening one slot.
type Trial struct {
	URL string
	// Err is [ErrOffline] for a slot that cannot be tried.
	Err error
}

// TryOpener opens anew the slot that this process opened.
func (r *Ring) TryOpener(ctx context.Context) Trial {
	current := r.current.Load()
	trial := Trial{URL: current.opener}
	for _, slot := range current.Slots {
		if slot.URL == current.opener {
			_, trial.Err = slot.unwrap(ctx, r.provider, current.Generation)
		}
	}
	return trial
}

// TrySpares opens each slot but the opener's with its own key. It closes the providers that resolve returns.
func (d Detached) TrySpares(ctx context.Context, resolve Resolver) []Trial {
	var trials []Trial
	for _, slot := range d.Slots {
		if slot.URL != d.opener {
			trials = append(trials, Trial{URL: slot.URL, Err: d.try(ctx, slot, resolve)})
		}
	}
	return trials
}

func (d Detached) try(ctx context.Context, slot Slot, resolve Resolver) error {
	provider, err := resolve(ctx, slot.URL)
	if err != nil {
		return err
	}
	if closer, needsClosing := provider.(io.Closer); needsClosing {
		defer closer.Close()
	}
	_, err = slot.unwrap(ctx, provider, d.Generation)
	return err
}
