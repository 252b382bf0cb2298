package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/server"
)

const tendEvery = 5 * time.Second

func serveCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the server. The first start makes a store, and prints the admin's token once.\n" +
			"While " + adminTokenVariable + " is set, that is the admin's token and none is printed.",
		Example: "  statekeep serve\n" +
			"  statekeep serve --backup-to s3://backups/statekeep/ --backup-keep-daily 7 --backup-keep-monthly 12\n" +
			"  statekeep serve --database postgres://statekeep@db/statekeep --key file:///etc/statekeep/key",
		Args: cobra.NoArgs,
	}
	settings := addServeSettings(cmd.Flags(), p.getenv)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), p, settings) }
	return cmd
}

func serve(ctx context.Context, p process, settings *serveSettings) error {
	config, err := settings.serverConfig(ctx, p)
	if err != nil {
		return err
	}
	memory.Limit(config.MaxStateMemory)
	listener, err := mainListener(ctx, settings.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if settings.metricsListen != "" {
		config.Metrics, err = listen(ctx, settings.metricsListen, "--metrics-listen")
		if err != nil {
			return err
		}
		defer config.Metrics.Close()
	}

	settings.options.Create = !settings.noInit
	opened, err := openStore(ctx, p, *settings.location, settings.options)
	if err != nil {
		return err
	}
	defer opened.Close()
	if opened.Created {
		warnOfOnlyKey(ctx, p, opened)
	}
	if opened.LacksCreateOnly {
		fmt.Fprintln(p.stderr, "Warning: this bucket has no create-only put. Never run two copies of the catalog "+
			"on it: if both write at the same instant, one's change is lost.")
	}
	if opened.CrowdsDatabase() {
		fmt.Fprintln(p.stderr, "Warning: two servers with this --database-connections would fill the database. "+
			"While they are busy, a backup would not get in.")
	}
	if err := warnOfMoves(ctx, p, opened); err != nil {
		return err
	}
	fmt.Fprint(p.stderr, plainHTTPWarning(listener.Addr(), config))

	token, err := server.Prepare(ctx, opened, operator(p))
	if err != nil {
		return err
	}
	greeting := banner{URL: clientURL(listener, config), Token: token, FromVariable: settings.options.AdminToken != ""}
	if err := bannerText.Execute(p.stdout, greeting); err != nil {
		return err
	}
	return server.Run(ctx, listener, opened, config)
}

// serverConfig checks the settings, and loads the certificate that they name.
func (s *serveSettings) serverConfig(ctx context.Context, p process) (server.Config, error) {
	log, err := newLogger(p, s.logLevel)
	if err != nil {
		return server.Config{}, usageError{err}
	}
	if err := errors.Join(s.validate(), s.validateBackups(ctx)); err != nil {
		return server.Config{}, usageError{err}
	}
	config := s.config
	config.TendEvery = tendEvery
	config.Log = log
	if s.tlsCert == "" {
		return config, nil
	}
	config.Certificate, err = server.LoadCertificate(s.tlsCert, s.tlsKey)
	return config, err
}

func clientURL(listener net.Listener, config server.Config) string {
	if config.PublicURL != "" {
		return strings.TrimRight(config.PublicURL, "/")
	}
	return localURL(listener.Addr().String(), config.Certificate != nil)
}

// mainListener takes the socket that systemd holds, if there is one. Connections then wait during a restart, and none
// is refused.
func mainListener(ctx context.Context, address string) (net.Listener, error) {
	inherited, err := activation.Listeners()
	switch {
	case err != nil:
		return nil, err
	case len(inherited) == 0:
		return listen(ctx, address, "--listen")
	case len(inherited) > 1 || inherited[0] == nil:
		return nil, errors.New("systemd must pass exactly one socket: give statekeep.socket one ListenStream")
	}
	return inherited[0], nil
}

func listen(ctx context.Context, address, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another HOST:PORT with %s", err, flag)
	}
	return listener, nil
}

func plainHTTPWarning(address net.Addr, config server.Config) string {
	at, _ := netip.ParseAddrPort(address.String())
	if config.Certificate != nil || at.Addr().IsLoopback() {
		return ""
	}
	return fmt.Sprintf("Warning: serving plain HTTP on %s, beyond loopback, so tokens and states cross the network "+
		"in the clear. Pass --tls-cert and --tls-key, or let only a proxy that does TLS reach this address.\n", address)
}

// localURL is where a client on this machine reaches a server that listens on address.
func localURL(address string, overTLS bool) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	if overTLS {
		return "https://" + address
	}
	return "http://" + address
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
