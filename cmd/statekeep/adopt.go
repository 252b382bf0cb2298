package main

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func adoptCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt SOURCE",
		Short: "Bring in another backend's stacks, with their histories",
		Long: "Bring in every version of another backend's stacks. Run again, it brings only what is new. SOURCE is one of:\n" +
			"  a Pulumi DIY backend, at a file://, s3:// or postgres:// URL\n" +
			"  Pulumi Cloud or a compatible server, with PULUMI_ACCESS_TOKEN or Pulumi's login there\n" +
			"  a folder of Terraform states, or the s3:// URL of an S3 backend's bucket",
		Example: "  statekeep adopt s3://pulumi-state --fence --public-url https://state.example.com\n" +
			"  statekeep adopt https://api.pulumi.com --stack 'acme/*/*' --config-dir infra",
		Args: cobra.ExactArgs(1),
	}
	location, flags := addStoreSettings(cmd.Flags(), p.getenv), addTransfer(cmd, true)
	from := export.Adoption{Token: func(url string) (string, error) { return client.PulumiToken(p.getenv, url) }}
	addSettings(cmd.Flags(), func(f *pflag.FlagSet) {
		f.StringVar(&from.URL, "public-url", "http://"+defaultListen, "the `URL` where clients will reach this store")
	})
	cmd.Flags().StringVar(&from.Org, "org", "", "put the stacks in this `ORG`; --stack is matched against the new names")
	cmd.Flags().BoolVar(&from.Terraform, "terraform", false, "take the Terraform states from a place that also holds a Pulumi backend")
	cmd.Flags().BoolVar(&from.AcceptLoss, "accept-loss", false, "go on without the earlier versions that a server fails to serve")
	cmd.Flags().BoolVar(&from.Fence, "fence", false, "leave a lock on each DIY stack that says where it went")
	cmd.Flags().StringVar(&from.ConfigDir, "config-dir", "", "rewrite the service secrets in the Pulumi.<stack>.yaml files below `DIR`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		return asUsage(cmp.Or(location.Validate(), checkServerURL("--public-url", from.URL), catalog.ValidatePart("org", cmp.Or(from.Org, catalog.DefaultOrg))))
	}
	return reporting(cmd, p, func(ctx context.Context, by upkeep.Operator, args []string) (export.Report, error) {
		from.Source, from.URL = args[0], strings.TrimRight(from.URL, "/")
		report, err := export.Adopt(ctx, flags.run(by), opener(p, *location), from)
		return report, unlessIncomplete(report, err)
	}, func(w io.Writer, report export.Report) {
		writeTransfer(w, report, "Each version was read back and checked against its digest.")
	})
}
