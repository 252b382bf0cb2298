package backup

import (
	"context"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

func (r *drillRun) restoreAndRead(ctx context.Context, b *Backup) error {
	folder, err := newScratchFolder()
	if err != nil {
		return err
	}
	defer folder.Close()
	token := auth.NewSecret()
	openScratch := func(ctx context.Context, options store.Options) (*store.Store, error) {
		options.AdminToken = token
		return store.Open(ctx, b.scratchLocation(folder), options)
	}

	began := time.Now()
	restored, err := b.Restore(ctx, r.options, scratchDestination(openScratch), false)
	if err != nil {
		return err
	}
	r.report.RestoreSeconds = time.Since(began).Seconds()
	for _, restoredStack := range restored.Stacks {
		r.failStack(restoredStack.Stack, restoredStack.Problems)
	}
	for _, lost := range restored.Lost {
		r.fail(fault.Corrupt.Errorf("%s", lost))
	}

	scratch, err := openScratch(ctx, store.Options{})
	if err != nil {
		return err
	}
	defer scratch.Close()
	if err := r.verify(ctx, scratch); err != nil {
		return err
	}
	if err := r.readAsClients(ctx, b.Manifest, scratch, token); err != nil {
		return err
	}
	for _, restoredStack := range restored.Stacks {
		if !slices.Contains(r.report.FailedStacks, restoredStack.Stack) {
			r.report.ProvenStacks++
		}
	}
	return nil
}

func (r *drillRun) verify(ctx context.Context, scratch *store.Store) error {
	verified, err := scratch.Upkeep.Verify(ctx, r.options.Operator)
	// What was found before an error belongs in the report too.
	r.report.Stacks = verified.Stacks
	r.report.Versions = verified.Versions
	for _, record := range verified.DamagedRecords {
		r.fail(fault.Corrupt.Errorf("%s", record))
	}
	for _, findings := range verified.Findings {
		r.failStack(findings.Stack, findings.Damage)
	}
	return err
}

// readAsClients serves the scratch store on loopback, and reads each current state through its tool's protocol.
func (r *drillRun) readAsClients(
	ctx context.Context, manifest archive.Manifest, scratch *store.Store, token string,
) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	loopback := &http.Server{Handler: r.Serve(scratch), ReadHeaderTimeout: time.Minute}
	defer loopback.Close()
	go func() { _ = loopback.Serve(listener) }() // A failure shows in the reads.

	reader, err := newDrillReader(ctx, scratch, "http://"+listener.Addr().String(), token)
	if err != nil {
		return err
	}
	defer reader.Close()
	expected := slices.DeleteFunc(slices.Clone(manifest.Stacks), func(listed archive.Listed) bool {
		row := listed.Stack
		return row.Deleted() || row.Head.ID == uuid.Nil || !r.options.Pattern.Matches(row.Name)
	})
	reports, err := job.ForEach(ctx, r.options.Operator, "reading through the protocols", expected, reader.read)
	for _, read := range reports {
		r.failStack(read.Stack, read.Problems)
	}
	r.report.Served = export.Report{Stacks: reports}.Count(export.Copied)
	r.report.Secrets = int(reader.secrets.Load())
	r.report.ClientSecrets = int(reader.clientSecrets.Load())
	r.report.ClientStates = int(reader.clientStates.Load())
	return err
}
