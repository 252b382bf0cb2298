package adopt

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os"
	"syscall"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/historyfile"
	"github.com/statekeep/statekeep/export/internal/cloud"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/stackconfig"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// IntoServer is for someone who has only a token. Each stack travels as a history file.
func IntoServer(api *client.Client, login client.Login) Destination {
	return func(_ context.Context, options export.Options, _ string) (destination, error) {
		secrets, err := cloud.New(login.URL, login.Token)
		return serverDestination{api: api, secrets: secrets, dryRun: options.DryRun}, err
	}
}

type serverDestination struct {
	api *client.Client
	// secrets reaches the same server as the Pulumi CLI does.
	secrets *cloud.Client
	dryRun  bool
}

func (d serverDestination) Close() error { return d.secrets.Close() }

func (d serverDestination) adopted(ctx context.Context) ([]Adopted, error) {
	list, err := d.api.ListAdopted(ctx)
	if err != nil {
		return nil, err
	}
	var all []Adopted
	for _, listed := range list.Stacks {
		name, err := stack.ParseName(listed.Name)
		if err != nil {
			return nil, err
		}
		source := history.Source{Place: listed.Place, Key: listed.Key}
		all = append(all, Adopted{Name: name, Deleted: listed.Deleted, Source: source})
	}
	return all, nil
}

func (d serverDestination) add(
	ctx context.Context, source stream.Stack, h stream.History, earlier earlierAdoptions, report *export.StackReport,
) (*stackconfig.Rekeying, error) {
	if err := source.Name.Validate(); err != nil {
		return nil, err
	}
	plan, err := d.plan(ctx, source, h)
	if err != nil {
		return nil, err
	}
	if !plan.Exists {
		if err := earlier.checkNew(source, h.Index); err != nil {
			return nil, err
		}
	}
	adoption, err := d.send(ctx, source, h, plan.FirstNew)
	if err != nil {
		return nil, err
	}
	imported := adoption.Imported
	report.Versions = imported.Versions
	report.Secrets = imported.Secrets
	report.Problems = append(report.Problems, imported.Problems...)
	report.Notes = append(report.Notes, imported.Notes...)
	if imported.Unchanged {
		report.Outcome = export.Unchanged
	}
	if !adoption.MayUseService {
		return nil, nil
	}
	return d.rekeying(source.Name), nil
}

// plan asks what is new, so that a repeated run spends none of the source's rate limit on the rest.
func (d serverDestination) plan(
	ctx context.Context, source stream.Stack, h stream.History,
) (client.AdoptionPlan, error) {
	var header bytes.Buffer
	if err := historyfile.WriteFrom(ctx, &header, source, h, "", len(h.Index)); err != nil {
		return client.AdoptionPlan{}, err
	}
	plan, err := d.api.PlanAdoption(ctx, source.Name.String(), &header)
	return plan, classify(err)
}

// send writes the whole file before it sends any: a server does not wait for an upload that waits for a rate limit.
func (d serverDestination) send(
	ctx context.Context, source stream.Stack, h stream.History, first int,
) (client.Adoption, error) {
	file, err := os.CreateTemp("", "statekeep-adopt-")
	if err != nil {
		return client.Adoption{}, job.Fatal(err)
	}
	// The file has states in the clear. Without a name it cannot outlive this process, but Windows must wait with that.
	if os.Remove(file.Name()) != nil {
		defer os.RemoveAll(file.Name())
	}
	defer file.Close()

	passphrase := rand.Text()
	h.HasSecrets = h.Reveal != nil
	if err := historyfile.WriteFrom(ctx, file, source, h, passphrase, first); err != nil {
		return client.Adoption{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return client.Adoption{}, err
	}
	adoption, err := d.api.Adopt(ctx, source.Name.String(), passphrase, io.NewSectionReader(file, 0, size), d.dryRun)
	return adoption, classify(err)
}

func (d serverDestination) rekeying(name stack.Name) *stackconfig.Rekeying {
	return &stackconfig.Rekeying{
		Seal: func(ctx context.Context, secrets stream.Secrets) (map[string]string, error) {
			return d.secrets.Encrypt(ctx, name, secrets)
		},
		RevealDone: func(ctx context.Context, ciphertexts []string) (stream.Secrets, error) {
			return d.secrets.Decrypt(ctx, name, ciphertexts)
		},
	}
}

// classify gives the server's answer the effect on the job that the same error from a store has.
func classify(err error) error {
	switch client.StatusOf(err) {
	case http.StatusConflict, http.StatusPreconditionFailed:
		return fault.Conflict.Errorf("%v", err)
	case http.StatusUnauthorized, http.StatusBadGateway, http.StatusServiceUnavailable:
		return job.Fatal(err)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return job.Fatal(err)
	}
	return err
}
