package adopt

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/statekeep/statekeep/export/internal/cloud"
	"github.com/statekeep/statekeep/export/internal/diy"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tffiles"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/stack"
)

// A backend is another one that is open, with its stacks.
type backend struct {
	io.Closer

	stacks []stream.Stack
}

func openBackend(ctx context.Context, settings Settings) (backend, error) {
	if strings.HasPrefix(settings.Source, "https://") || strings.HasPrefix(settings.Source, "http://") {
		return openServer(ctx, settings)
	}
	files, err := tree.Open(ctx, settings.Source)
	if err != nil {
		return backend{}, err
	}
	found, err := stacksIn(ctx, files, settings)
	if err != nil {
		return backend{}, errors.Join(err, files.Close())
	}
	return backend{Closer: files, stacks: found}, nil
}

func openServer(ctx context.Context, settings Settings) (backend, error) {
	token, err := settings.Token(cloud.APIOf(settings.Source))
	if err != nil {
		return backend{}, err
	}
	service, err := cloud.New(settings.Source, token)
	if err != nil {
		return backend{}, err
	}
	service.AcceptLoss = settings.AcceptLoss
	found, err := service.Stacks(ctx, settings.Org)
	if err != nil {
		return backend{}, errors.Join(err, service.Close())
	}
	return backend{Closer: service, stacks: found}, nil
}

// stacksIn returns the stacks of a DIY backend, or if there are none, the Terraform states.
func stacksIn(ctx context.Context, files tree.Tree, settings Settings) ([]stream.Stack, error) {
	org := cmp.Or(settings.Org, stack.DefaultOrg)
	if !settings.Terraform {
		found, err := diy.Stacks(ctx, files, org)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			return found, nil
		}
	}
	return tffiles.Stacks(ctx, files, org)
}
