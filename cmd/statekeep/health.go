package main

import (
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/internal/client"
)

type healthReport struct {
	Ready bool `json:"ready"`
}

func healthCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Ask the server on this machine whether it is ready",
		Long: "Ask /readyz of the server that runs with the same settings, " +
			"for a container that has no other program to ask with.\n" +
			"The exit status is 1 unless it is ready.",
		Example: "  statekeep health --listen :8642",
		Args:    cobra.NoArgs,
	}
	var address, certificate string
	addSettings(cmd.Flags(), func(f *pflag.FlagSet) {
		f.StringVar(&address, "listen", defaultListen, "the `ADDRESS` that the server listens on")
		f.StringVar(&certificate, "tls-cert", "", "the server's certificate `FILE`; if there is one, ask over TLS")
	})
	report := addReport(cmd, p)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return usageError{fmt.Errorf("--listen must be an address such as %s, and not a URL", defaultListen)}
		}
		err := client.CheckReady(cmd.Context(), localURL(address, certificate != ""))
		if errors.Is(err, client.ErrNoAnswer) {
			return fmt.Errorf("%w; start it, or give the --listen and --tls-cert that it runs with", err)
		}
		if err != nil {
			return err
		}
		return show(report, healthReport{Ready: true}, func(w io.Writer) { fmt.Fprintln(w, "The server is ready.") })
	}
	return cmd
}
