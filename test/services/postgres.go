// Package services starts real servers on loopback for the tests.
package services

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

// nobody runs Postgres for root, whom it refuses.
const nobody = 65534

// Postgres is a running database server.
type Postgres struct {
	URL      string
	Address  string
	programs string
	scratch  string
	settings string
	claim    io.Closer
}

// PostgresOptions change how a Postgres runs.
type PostgresOptions struct {
	// NoSync is for a server that no test crashes or times.
	NoSync bool
	// Wrapper, unless empty, is a command that the server is given to.
	Wrapper []string
	// Settings go on the server's command line, after the usual ones.
	Settings string
}

// StartPostgres starts an empty server in a temporary folder.
func StartPostgres(ctx context.Context, options PostgresOptions) (*Postgres, error) {
	p, err := preparePostgres(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := p.create(ctx); err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return p, nil
}

// preparePostgres returns a server that has an address and a folder, and no data yet.
func preparePostgres(ctx context.Context, options PostgresOptions) (*Postgres, error) {
	server, err := tools.Postgres.Path(ctx)
	if err != nil {
		return nil, err
	}
	address, claim, err := servertest.ClaimAddress(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "statekeep-postgres-")
	if err != nil {
		return nil, errors.Join(err, claim.Close())
	}
	_, port, _ := net.SplitHostPort(address)
	p := &Postgres{
		URL:      "postgres://postgres@" + address + "/postgres?sslmode=disable",
		Address:  address,
		programs: filepath.Dir(server),
		scratch:  scratch,
		settings: "-p " + port + " -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=400",
		claim:    claim,
	}
	if options.NoSync {
		p.settings += " -c fsync=off -c full_page_writes=off"
	}
	p.settings += " " + options.Settings
	if err := p.writeLauncher(ctx, options.Wrapper); err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return p, nil
}

func (p *Postgres) writeLauncher(ctx context.Context, wrapper []string) error {
	if err := p.handOver(ctx); err != nil {
		return err
	}
	server := filepath.Join(p.programs, "postgres")
	script := fmt.Appendf(nil, "#!/bin/sh\nexec %s %q \"$@\"\n", strings.Join(wrapper, " "), server)
	return os.WriteFile(p.launcher(), script, 0o755) //nolint:gosec // a program
}

func (p *Postgres) create(ctx context.Context) error {
	err := p.run(ctx, "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return err
	}
	return p.launch(ctx, "start")
}

// follow replaces the server's data with a copy of the primary at an address, and starts it as a streaming standby.
func (p *Postgres) follow(ctx context.Context, primary string) error {
	if err := os.RemoveAll(filepath.Join(p.scratch, "data")); err != nil {
		return err
	}
	err := p.run(ctx, "pg_basebackup", "-D", "data", "-d", "postgres://postgres@"+primary+"?sslmode=disable",
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	if err != nil {
		return err
	}
	return p.launch(ctx, "start")
}

func (p *Postgres) launcher() string { return filepath.Join(p.scratch, "server") }

func (p *Postgres) launch(ctx context.Context, action ...string) error {
	args := []string{"--wait", "-D", "data", "-l", "log", "-o", p.settings, "-p", p.launcher()}
	return p.run(ctx, "pg_ctl", append(action, args...)...)
}

// Crash stops the server without a checkpoint, and returns once it has recovered from its log.
func (p *Postgres) Crash(ctx context.Context) error {
	return p.launch(ctx, "restart", "-m", "immediate")
}

// Reconfigure writes files into the server's data folder, and restarts the server.
func (p *Postgres) Reconfigure(ctx context.Context, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(p.scratch, "data", name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
		if os.Geteuid() != 0 {
			continue
		}
		if err := os.Chown(path, nobody, nobody); err != nil {
			return err
		}
	}
	return p.launch(ctx, "restart", "-m", "fast")
}

// Stop ends the server and removes its data.
func (p *Postgres) Stop(ctx context.Context) error { return errors.Join(p.kill(ctx), p.remove()) }

// kill stops the server without a checkpoint, if it runs.
func (p *Postgres) kill(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(p.scratch, "data", "postmaster.pid")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return p.run(ctx, "pg_ctl", "stop", "--wait", "-D", "data", "-m", "immediate")
}

func (p *Postgres) remove() error { return errors.Join(os.RemoveAll(p.scratch), p.claim.Close()) }

// handOver lets nobody use the scratch folder, and copies the programs there if they lie where only root can go.
func (p *Postgres) handOver(ctx context.Context) error {
	if os.Geteuid() != 0 {
		return nil
	}
	if err := os.Chown(p.scratch, nobody, nobody); err != nil {
		return err
	}
	if p.run(ctx, "postgres", "--version") == nil {
		return nil
	}
	copied := filepath.Join(p.scratch, "programs")
	_, err := tools.Output(ctx, "", "cp", "-a", filepath.Dir(p.programs), copied)
	p.programs = filepath.Join(copied, "bin")
	return err
}

func (p *Postgres) run(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(p.programs, program), args...)
	cmd.Dir = p.scratch
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.scratch, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}
