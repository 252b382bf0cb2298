package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/cloud"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/store"
)

// A drillReader plays both tools against the server of a restored store.
type drillReader struct {
	scratch    *store.Store
	url, token string
	pulumi     *cloud.Client
	// pulumiStacks is what `pulumi stack ls` would list.
	pulumiStacks map[stack.Name]stream.Stack

	secrets, clientSecrets, clientStates atomic.Int64
}

func newDrillReader(ctx context.Context, scratch *store.Store, url, token string) (*drillReader, error) {
	pulumi, err := cloud.New(url, token)
	if err != nil {
		return nil, err
	}
	found, err := pulumi.Find(ctx, "")
	if err != nil {
		return nil, errors.Join(err, pulumi.Close())
	}
	byName := map[stack.Name]stream.Stack{}
	for _, listed := range found.Stacks {
		byName[listed.Name] = listed
	}
	return &drillReader{scratch: scratch, url: url, token: token, pulumi: pulumi, pulumiStacks: byName}, nil
}

func (r *drillReader) Close() error { return r.pulumi.Close() }

var errNotAsListed = errors.New("the state that is served is not the one in the backup's manifest")

func (r *drillReader) read(ctx context.Context, want archive.Listed, report *export.StackReport) error {
	ctx, endScope := memory.Scope(ctx)
	defer endScope()
	report.Describe(want.Stack)
	keys, err := r.scratch.Ring.Keys(ctx, want.Stack.ID)
	if err != nil {
		return err
	}
	head, err := history.Get(ctx, r.scratch.Catalog, keys, want.Stack, want.Stack.Head.Number)
	if err != nil {
		return err
	}
	if err := memory.Await(ctx, head.State.Size); err != nil {
		return err
	}
	if want.Stack.Tool == stack.Terraform {
		if head.Terraform != nil && head.Terraform.Encrypted {
			r.clientStates.Add(1)
		}
		return r.readTerraform(ctx, want)
	}
	stored, err := r.scratch.History.Read(ctx, keys, head)
	if err != nil {
		return err
	}
	if pack.DigestOf(stored) != want.Digest {
		return errNotAsListed
	}
	return r.readPulumi(ctx, want, head, stored)
}

func (r *drillReader) readTerraform(ctx context.Context, want archive.Listed) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/tf/"+want.Stack.Name.String(), nil)
	if err != nil {
		return err
	}
	request.SetBasicAuth(auth.AdminUser, r.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	served, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %s", response.Status)
	case pack.DigestOf(served) != want.Digest:
		return errNotAsListed
	}
	return nil
}

func (r *drillReader) readPulumi(ctx context.Context, want archive.Listed, head history.Version, stored []byte) error {
	name := want.Stack.Name
	listed, isListed := r.pulumiStacks[name]
	if !isListed {
		return errors.New("`pulumi stack ls` would not list it")
	}
	h, err := listed.Open(ctx)
	if err != nil {
		return err
	}
	if len(h.Index) != max(1, want.Versions) {
		return fmt.Errorf("its history has %d versions, and the backup's manifest %d", len(h.Index), want.Versions)
	}
	current, err := h.Read(ctx, len(h.Index)-1)
	if err != nil {
		return err
	}
	served, err := r.pulumi.Get(ctx, "/api/stacks/"+name.String()+"/export")
	if err != nil {
		return err
	}
	state, err := r.compare(name, head, stored, served)
	if err != nil {
		return err
	}
	if head.State.SecretsStack == uuid.Nil {
		r.clientSecrets.Add(int64(len(stream.Ciphertexts(state, current.Version.Program.Config))))
		return nil
	}
	r.secrets.Add(int64(len(current.Secrets)))
	_, err = current.CheckSecrets(state, true)
	return err
}

// compare returns the served state. That may differ from the stored state only in the stack's name, and in naming the
// scratch server for its secrets.
func (r *drillReader) compare(
	name stack.Name, head history.Version, stored, served []byte,
) (*pulumistate.State, error) {
	expected, err := pulumistate.Parse(stored)
	if err != nil {
		return nil, err
	}
	state, err := pulumistate.Parse(served)
	if err != nil {
		return nil, err
	}
	expected = expected.Renamed(states.HomeOf(head.State.Name), states.HomeOf(name))
	if head.State.SecretsStack != uuid.Nil {
		service, _ := state.SecretsService()
		service.URL = r.url
		expected = expected.WithSecretsService(service)
	}
	if !bytes.Equal(expected.Text(), served) {
		return nil, errNotAsListed
	}
	return state, nil
}
