package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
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

// An adoption is the command's flags.
type adoption struct {
	cmd       *cobra.Command
	p         process
	from      adopt.Settings
	namesFile string
	location  *store.Location
	noInit    bool
}

func adoptCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt SOURCE",
		Short: "Bring in another backend's stacks, with their histories",
		Long: "Bring in every version of another backend's stacks. Run again, it brings only what is new. " +
			"SOURCE is one of:\n" +
			"  a Pulumi DIY backend, at a file://, s3://, gs://, azblob:// or postgres:// URL\n" +
			"  Pulumi Cloud or a compatible server, with PULUMI_ACCESS_TOKEN or Pulumi's login there\n" +
			"  a folder of Terraform states, or the s3://, gs:// or azblob:// URL of a backend's bucket\n" +
			"  HCP Terraform or Terraform Enterprise, or an organization there, with TFE_TOKEN or Terraform's login\n" +
			"  GitLab, or a group or project there, with GITLAB_TOKEN\n" +
			"The stacks go to the server in STATEKEEP_URL and STATEKEEP_TOKEN, " +
			"or with --data or --database, to that store.",
		Example: "  statekeep adopt s3://pulumi-state --fence\n" +
			"  statekeep adopt https://api.pulumi.com --stack 'acme/*/*' --config-dir infra\n" +
			"  statekeep adopt https://tfe.example.com/app/acme --from tfe",
		Args: cobra.ExactArgs(1),
	}
	a := &adoption{cmd: cmd, p: p, location: addStoreSettings(cmd.Flags(), p.getenv)}
	flags := addJobFlags(cmd, true)
	a.addFlags(cmd.Flags())
	cmd.PreRunE = func(*cobra.Command, []string) error { return asUsage(a.check()) }

	act := func(ctx context.Context, by upkeep.Operator, args []string) (export.Report, error) {
		into, err := a.destination(ctx)
		if err != nil {
			return export.Report{}, err
		}
		a.from.Source = args[0]
		a.from.Token = a.sourceToken
		a.from.URL = strings.TrimRight(a.from.URL, "/")
		report, err := adopt.Run(ctx, flags.options(by), into, a.from)
		return report, unlessIncomplete(report, err)
	}
	return reporting(cmd, p, act, func(w io.Writer, report export.Report) {
		writeJob(w, report, "Each version was read back and checked against its digest.")
	})
}

func (a *adoption) addFlags(f *pflag.FlagSet) {
	from := &a.from
	addSettings(f, func(f *pflag.FlagSet) {
		f.StringVar(&from.URL, "public-url", "http://"+defaultListen,
			"the `URL` where clients will reach this store; for a server, STATEKEEP_URL is the default")
		defineNoInit(f, &a.noInit)
	})
	f.StringVar((*string)(&from.Kind), "from", "",
		"the `KIND` of server at SOURCE, unless that is its vendor's own: pulumi, tfe or gitlab")
	f.StringVar(&from.Org, "org", "", "put the stacks in this `ORG`; --stack is matched against the new names")
	f.StringVar(&a.namesFile, "names", "", "a YAML `FILE` with a line \"KEY: PROJECT/STACK\" for each state to name")
	f.StringArrayVar(&from.WorkspacePrefixes, "workspace-prefix", nil,
		"the S3 backend's workspace_key_prefix, where that `PREFIX` is not env:")
	f.BoolVar(&from.Terraform, "terraform", false,
		"take the Terraform states from a place that also holds a Pulumi backend")
	f.BoolVar(&from.AcceptLoss, "accept-loss", false,
		"go on without the earlier versions, and all else, that the source does not give out")
	f.BoolVar(&from.LockSource, "fence", false, "leave a lock on each DIY stack that says where it went")
	f.StringVar(&from.ConfigDir, "config-dir", "",
		"rewrite the service secrets in the Pulumi.<stack>.yaml files below `DIR`")
}

func (a *adoption) check() (err error) {
	if !namesOnlyServer(a.cmd, a.p) {
		if err := a.location.Validate(); err != nil {
			return err
		}
	}
	if err := checkServerURL("--public-url", a.from.URL); err != nil {
		return err
	}
	if !slices.Contains([]adopt.Kind{"", adopt.Pulumi, adopt.TFE, adopt.GitLab}, a.from.Kind) {
		return errors.New("--from must be pulumi, tfe or gitlab")
	}
	if slices.Contains(a.from.WorkspacePrefixes, "") {
		return errors.New("an empty --workspace-prefix would fit every key: name those workspaces with --names")
	}
	if a.namesFile != "" {
		a.from.Names, err = adopt.ReadNames(a.namesFile)
		if err != nil {
			return err
		}
	}
	return stack.ValidatePart("org", cmp.Or(a.from.Org, stack.DefaultOrg))
}

func (a *adoption) destination(ctx context.Context) (adopt.Destination, error) {
	if !namesOnlyServer(a.cmd, a.p) {
		return adopt.IntoStore(a.openStore), nil
	}
	login, err := client.FindLogin(a.p.getenv)
	if err != nil {
		return nil, err
	}
	server, err := client.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	if !isSet(a.cmd, a.p, "public-url") {
		a.from.URL = login.URL
	}
	return adopt.IntoServer(server, login), nil
}

// openStore makes no store in the home folder for someone who has named a URL, since that is a server's with its own.
func (a *adoption) openStore(ctx context.Context, options store.Options) (*store.Store, error) {
	isMeantForServer := isSet(a.cmd, a.p, "public-url") && !namesStore(a.cmd, a.p)
	options.Create = options.Create && !a.noInit && !isMeantForServer
	opened, err := openStore(ctx, a.p, *a.location, options)
	if isMeantForServer && errors.Is(err, store.ErrNoStore) {
		return nil, fmt.Errorf("this machine has no store for %s: to fill that server, set STATEKEEP_URL and "+
			"STATEKEEP_TOKEN, or to make a store here, name it with --data", a.from.URL)
	}
	return opened, err
}

func (a *adoption) sourceToken(kind adopt.Kind, url string) (string, error) {
	switch kind {
	case adopt.TFE:
		return client.TerraformToken(a.p.getenv, url)
	case adopt.GitLab:
		token := strings.TrimSpace(a.p.getenv("GITLAB_TOKEN"))
		if token == "" {
			return "", errors.New("there is no token for GitLab: set GITLAB_TOKEN")
		}
		return token, nil
	default:
		return client.PulumiToken(a.p.getenv, url)
	}
}
