package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/updates"
	"github.com/statekeep/statekeep/server"
)

// adminTokenVariable has no flag, because other users of a machine can read a command line.
const adminTokenVariable = "STATEKEEP_ADMIN_TOKEN"

const (
	defaultListen = "127.0.0.1:8642"
	tendEvery     = 5 * time.Second
)

type serveSettings struct {
	location     *store.Location
	listen       string
	publicURL    string
	noInit       bool
	maxStateSize byteSize
	policy       updates.Policy
	logLevel     string
}

func serveCommand(p process) *cobra.Command {
	settings := serveSettings{maxStateSize: server.DefaultMaxStateSize, policy: updates.Policy{Guard: updates.DefaultGuard()}}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the server. The first start makes a store, and prints the admin's token once.\n" +
			"While " + adminTokenVariable + " is set, that is the admin's token and none is printed.",
		Example: "  statekeep serve\n" +
			"  statekeep serve --database postgres://statekeep@db/statekeep --key file:///etc/statekeep/key",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), p, settings) },
	}
	settings.location = addStoreSettings(cmd.Flags(), p.getenv)
	addSettings(cmd.Flags(), func(f *pflag.FlagSet) {
		f.StringVar(&settings.listen, "listen", defaultListen, "the `ADDRESS` to listen on")
		f.StringVar(&settings.publicURL, "public-url", "", "the `URL` that clients use, where a proxy adds https or a path prefix")
		f.BoolVar(&settings.noInit, "no-init", false, "fail where there is no store, and do not make one")
		f.Var(&settings.maxStateSize, "max-state-size", "the largest state or journal batch to accept in a request, after decompression")
		f.Var((*period)(&settings.policy.TerraformLockLimit), "terraform-lock-limit",
			"the age at which another client may take a Terraform lock; by default, never")
		guard := &settings.policy.Guard
		f.StringVar((*string)(&guard.Mode), "guard", string(guard.Mode), "the `MODE` for a refresh that drops too much: hold, warn or off")
		f.IntVar(&guard.Percent, "guard-percent", guard.Percent, "too much is `N` percent of the real resources, if that is also --guard-count or more")
		f.IntVar(&guard.Count, "guard-count", guard.Count, "too much is `N` real resources, if that is also --guard-percent or more")
		f.IntVar(&guard.All, "guard-all", guard.All, "too much is also all of `N` or more")
		f.StringVar(&settings.logLevel, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
	})
	return cmd
}

func serve(ctx context.Context, p process, settings serveSettings) error {
	log, err := newLogger(p, settings.logLevel)
	if err := cmp.Or(err, settings.validate()); err != nil {
		return usageError{err}
	}
	// Listening comes first: a token that is made and printed for a server that cannot start would be lost in the error.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()

	adminToken := strings.TrimSpace(p.getenv(adminTokenVariable))
	options := store.Options{Create: !settings.noInit, AdminToken: adminToken, Policy: settings.policy}
	opened, err := openStore(ctx, p, *settings.location, options)
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := opened.Probe(ctx); err != nil {
		return err
	}
	if opened.Created {
		warnOfOnlyKey(p, opened)
	}
	greeting := banner{URL: cmp.Or(strings.TrimRight(settings.publicURL, "/"), localURL(listener)), FromVariable: adminToken != ""}
	if greeting.Token, err = opened.Access.EnsureAdmin(ctx, operator(p)); err != nil {
		return err
	}
	if err := bannerText.Execute(p.stdout, greeting); err != nil {
		return err
	}
	if err := opened.Ready(ctx); err != nil {
		log.Error().Err(err).Msg("not ready")
	}
	log.Info().Stringer("address", listener.Addr()).Msg("listening")
	return server.Serve(ctx, listener, opened, server.Config{
		PublicURL: settings.publicURL, MaxStateSize: int64(settings.maxStateSize), TendEvery: tendEvery, Log: log,
	})
}

func (s serveSettings) validate() error {
	switch guard := s.policy.Guard; {
	case !slices.Contains([]updates.GuardMode{updates.GuardHold, updates.GuardWarn, updates.GuardOff}, guard.Mode):
		return fmt.Errorf("--guard must be hold, warn or off, not %q", guard.Mode)
	case guard.Percent < 1 || guard.Percent > 100:
		return errors.New("--guard-percent must be from 1 to 100")
	case guard.Count < 1 || guard.All < 1:
		return errors.New("--guard-count and --guard-all must be 1 or more")
	}
	return checkServerURL("--public-url", s.publicURL)
}

// checkServerURL accepts a flag that is not set.
func checkServerURL(flag, address string) error {
	parsed, err := url.Parse(address)
	if address != "" && (err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" ||
		parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "") {
		return fmt.Errorf("%s must look like https://state.example.com or https://example.com/state", flag)
	}
	return nil
}

// localURL is where a client on this machine reaches listener.
func localURL(listener net.Listener) string {
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// newLogger writes JSON lines, or on a terminal, text.
func newLogger(p process, level string) (zerolog.Logger, error) {
	least, err := zerolog.ParseLevel(level)
	if err != nil || least < zerolog.DebugLevel || least > zerolog.ErrorLevel {
		return zerolog.Nop(), fmt.Errorf("--log-level must be debug, info, warn or error, not %q", level)
	}
	output := p.stderr
	if isTerminal(output) {
		output = zerolog.ConsoleWriter{Out: output, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(zerolog.SyncWriter(output)).Level(least).With().Timestamp().Logger(), nil
}
