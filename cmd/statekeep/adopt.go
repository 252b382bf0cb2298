package main

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/adopt"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func adoptCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt SOURCE",
		Short: "Bring in another backend's stacks, with their histories",
		Long: "Bring in every version of another backend's stacks. Run again, it brings only what is new. " +
			"SOURCE is one of:\n" +
			"  a Pulumi DIY backend, at a file://, s3:// or postgres:// URL\n" +
			"  Pulumi Cloud or a compatible server, with PULUMI_ACCESS_TOKEN or Pulumi's login there\n" +
			"  a folder of Terraform states, or the s3:// URL of an S3 backend's bucket",
		Example: "  statekeep adopt s3://pulumi-state --fence --public-url https://state.example.com\n" +
			"  statekeep adopt https://api.pulumi.com --stack 'acme/*/*' --config-dir infra",
		Args: cobra.ExactArgs(1),
	}
	location := addStoreSettings(cmd.Flags(), p.getenv)
	flags := addJobFlags(cmd, true)
	from := addAdoption(cmd.Flags())
	from.Token = func(url string) (string, error) { return client.PulumiToken(p.getenv, url) }
	var noInit bool
	addSettings(cmd.Flags(), func(f *pflag.FlagSet) { defineNoInit(f, &noInit) })
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if err := checkStoreIsMeant(cmd, p); err != nil {
			return err
		}
		return asUsage(checkAdoption(*location, *from))
	}
	open := func(ctx context.Context, options store.Options) (*store.Store, error) {
		options.Create = options.Create && !noInit
		return openStore(ctx, p, *location, options)
	}

	act := func(ctx context.Context, by upkeep.Operator, args []string) (export.Report, error) {
		from.Source = args[0]
		from.URL = strings.TrimRight(from.URL, "/")
		report, err := adopt.Run(ctx, flags.options(by), open, *from)
		return report, unlessIncomplete(report, err)
	}
	return reporting(cmd, p, act, func(w io.Writer, report export.Report) {
		writeJob(w, report, "Each version was read back and checked against its digest.")
	})
}

func addAdoption(f *pflag.FlagSet) *adopt.Settings {
	from := &adopt.Settings{}
	addSettings(f, func(f *pflag.FlagSet) {
		f.StringVar(&from.URL, "public-url", "http://"+defaultListen, "the `URL` where clients will reach this store")
	})
	f.StringVar(&from.Org, "org", "", "put the stacks in this `ORG`; --stack is matched against the new names")
	f.BoolVar(&from.Terraform, "terraform", false,
		"take the Terraform states from a place that also holds a Pulumi backend")
	f.BoolVar(&from.AcceptLoss, "accept-loss", false, "go on without the earlier versions that a server fails to serve")
	f.BoolVar(&from.LockSource, "fence", false, "leave a lock on each DIY stack that says where it went")
	f.StringVar(&from.ConfigDir, "config-dir", "",
		"rewrite the service secrets in the Pulumi.<stack>.yaml files below `DIR`")
	return from
}

func checkAdoption(location store.Location, from adopt.Settings) error {
	if err := location.Validate(); err != nil {
		return err
	}
	if err := checkServerURL("--public-url", from.URL); err != nil {
		return err
	}
	return stack.ValidatePart("org", cmp.Or(from.Org, stack.DefaultOrg))
}
