package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

type ejectReport struct {
	export.Report

	Folder string `json:"folder"`
}

func ejectCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eject DIR",
		Short: "Write every stack as files that need no server",
		Long: "Write a folder that `pulumi login file://DIR` opens, and plain .tfstate files, with their histories.\n" +
			"Service secrets are encrypted under PULUMI_CONFIG_PASSPHRASE. Terraform's secrets are in the clear, as in any .tfstate file.",
		Example: "  PULUMI_CONFIG_PASSPHRASE=… statekeep eject state --config-dir infra --freeze",
		Args:    cobra.ExactArgs(1),
	}
	flags, ejection := addTransfer(cmd, true), addEjection(cmd, p)
	freeze := cmd.Flags().Bool("freeze", false, "freeze each stack here first, so that it changes only there")
	return onStore(cmd, p, store.Options{}, func(ctx context.Context, opened *store.Store, by upkeep.Operator, args []string) (report ejectReport, _ error) {
		to, err := ejection(args[0])
		if to.Freeze, report.Folder = *freeze, to.Folder; err == nil {
			report.Report, err = export.Eject(ctx, flags.run(by), opened, to)
		}
		return report, unlessIncomplete(report.Report, err)
	}, writeEjection)
}

// addEjection adds the flags that eject shares with extract, and returns what reads them.
func addEjection(cmd *cobra.Command, p process) func(folder string) (export.Ejection, error) {
	configDir := cmd.Flags().String("config-dir", "", "give the Pulumi.<stack>.yaml files below `DIR` the passphrase's salt and secrets")
	return func(folder string) (to export.Ejection, err error) {
		if strings.Contains(folder, "://") {
			if folder = store.FilePath(folder); folder == "" {
				return to, usageError{errors.New("DIR must be a folder on this machine")}
			}
		}
		if to.Folder, err = filepath.Abs(folder); err != nil {
			return to, err
		}
		to.ConfigDir = *configDir
		to.Passphrase, err = pulumiPassphrase(p.getenv)
		return to, err
	}
}

// pulumiPassphrase reads what the Pulumi CLI would.
func pulumiPassphrase(getenv func(string) string) (string, error) {
	passphrase, path := getenv("PULUMI_CONFIG_PASSPHRASE"), getenv("PULUMI_CONFIG_PASSPHRASE_FILE")
	if passphrase != "" || path == "" {
		return passphrase, nil
	}
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(text)), err
}

func writeEjection(w io.Writer, report ejectReport) {
	writeTransfer(w, report.Report, "Each file was read back.")
	folder := printable(report.Folder, "")
	fmt.Fprintf(w, "Pulumi:     pulumi login file://%s\nTerraform:  %s\nOther orgs: the same, below %s\n",
		filepath.ToSlash(folder), filepath.Join(folder, "terraform", "PROJECT", "STACK.tfstate"), filepath.Join(folder, "orgs", "ORG"))
}
