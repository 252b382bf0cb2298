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
	"github.com/statekeep/statekeep/export/eject"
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
			"Service secrets are encrypted under PULUMI_CONFIG_PASSPHRASE. " +
			"Terraform's secrets are in the clear, as in any .tfstate file.",
		Example: "  PULUMI_CONFIG_PASSPHRASE=… statekeep eject state --config-dir infra --freeze",
		Args:    cobra.ExactArgs(1),
	}
	flags := addJobFlags(cmd, true)
	configDir := addEjectConfigDir(cmd)
	freeze := cmd.Flags().Bool("freeze", false, "freeze each stack here first, so that it changes only there")

	act := func(ctx context.Context, from *store.Store, by upkeep.Operator, args []string) (ejectReport, error) {
		to, err := ejectSettings(p, args[0], *configDir)
		if err != nil {
			return ejectReport{}, err
		}
		to.Freeze = *freeze
		report, err := eject.Run(ctx, flags.options(by), from, to)
		return ejectReport{Report: report, Folder: to.Folder}, unlessIncomplete(report, err)
	}
	return onStore(cmd, p, store.Options{}, act, writeEjection)
}

func addEjectConfigDir(cmd *cobra.Command) *string {
	return cmd.Flags().String("config-dir", "",
		"give the Pulumi.<stack>.yaml files below `DIR` the passphrase's salt and secrets")
}

// ejectSettings returns the settings that eject shares with backup extract.
func ejectSettings(p process, folder, configDir string) (eject.Settings, error) {
	if strings.Contains(folder, "://") {
		folder = store.FilePath(folder)
		if folder == "" {
			return eject.Settings{}, usageError{errors.New("DIR must be a folder on this machine")}
		}
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return eject.Settings{}, err
	}
	secret, err := pulumiPassphrase(p.getenv)
	if err != nil {
		return eject.Settings{}, err
	}
	return eject.Settings{Folder: folder, Passphrase: secret, ConfigDir: configDir}, nil
}

// pulumiPassphrase reads what the Pulumi CLI would.
func pulumiPassphrase(getenv func(string) string) (string, error) {
	if secret := getenv("PULUMI_CONFIG_PASSPHRASE"); secret != "" {
		return secret, nil
	}
	path := getenv("PULUMI_CONFIG_PASSPHRASE_FILE")
	if path == "" {
		return "", nil
	}
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(text)), err
}

func writeEjection(w io.Writer, report ejectReport) {
	writeJob(w, report.Report, "Each file was read back.")
	folder := printable(report.Folder, "")
	fmt.Fprintf(w, "Pulumi:     pulumi login file://%s\n", filepath.ToSlash(folder))
	fmt.Fprintf(w, "Terraform:  %s\n", filepath.Join(folder, "terraform", "PROJECT", "STACK.tfstate"))
	fmt.Fprintf(w, "Other orgs: the same, below %s\n", filepath.Join(folder, "orgs", "ORG"))
}
