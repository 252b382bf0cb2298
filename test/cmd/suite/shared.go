package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

// shared is what all packages use: the programs, a Postgres and a MinIO. Tests find them through the environment.
type shared struct{ closers []func() error }

// prepare leaves out syncs and disks, unless the run is to be realistic.
func (s *shared) prepare(ctx context.Context, realistic bool) error {
	// A long run has states that would not fit in memory, and measures what a real disk allocates.
	if !realistic && !longtest.On() {
		if err := keepTemporaryFilesInMemory(); err != nil {
			return err
		}
	}
	folder, err := os.MkdirTemp("", "statekeep-suite-")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return os.RemoveAll(folder) })

	if err := buildPrograms(ctx, folder); err != nil {
		return err
	}
	if err := s.startPostgres(ctx, services.PostgresOptions{NoSync: !realistic}); err != nil {
		return err
	}
	return s.startMinIO(ctx, folder)
}

func buildPrograms(ctx context.Context, folder string) error {
	if _, err := tools.Pulumi(ctx); err != nil {
		return err
	}
	server, err := tools.Statekeep(ctx, folder)
	if err != nil {
		return err
	}
	if err := os.Setenv(tools.StatekeepVariable, server); err != nil {
		return err
	}
	plugin, err := tools.Plugin(ctx, folder)
	if err != nil {
		return err
	}
	return os.Setenv(tools.PluginVariable, plugin)
}

func (s *shared) startPostgres(ctx context.Context, options services.PostgresOptions) error {
	postgres, err := services.StartPostgres(ctx, options)
	if errors.Is(err, tools.ErrUnavailable) {
		return nil
	}
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return postgres.Stop(context.WithoutCancel(ctx)) })
	return os.Setenv(storetest.PostgresVariable, postgres.URL)
}

func (s *shared) startMinIO(ctx context.Context, folder string) error {
	address, stop, err := services.StartSharedMinIO(ctx, folder)
	if errors.Is(err, tools.ErrUnavailable) {
		return nil
	}
	if err != nil {
		return err
	}
	s.closers = append(s.closers, stop)
	return os.Setenv(services.MinIOVariable, address)
}

func (s *shared) close() error {
	var failures []error
	for _, closer := range slices.Backward(s.closers) {
		failures = append(failures, closer())
	}
	return errors.Join(failures...)
}

// keepTemporaryFilesInMemory points TMPDIR at Linux's file system in memory, unless the user has chosen a place.
func keepTemporaryFilesInMemory() error {
	const folder = "/dev/shm"
	if os.Getenv("TMPDIR") != "" || !canHoldTests(folder) {
		return nil
	}
	return os.Setenv("TMPDIR", folder)
}

// canHoldTests reports whether a folder has room enough, and lets programs run.
func canHoldTests(folder string) bool {
	const needed, noExec = 4 << 30, 0x8
	var info syscall.Statfs_t
	if err := syscall.Statfs(folder, &info); err != nil {
		return false
	}
	return float64(info.Bavail)*float64(info.Bsize) >= needed && info.Flags&noExec == 0
}
