// Command statekeep is a state backend for Pulumi, Terraform and OpenTofu, and the tool to look after it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// process is what a command may use of its surroundings.
type process struct {
	args           []string
	getenv         func(string) string
	stdin          io.Reader
	stdout, stderr io.Writer
	// interactive is set if stdin is a terminal.
	interactive bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	p := process{
		args:        os.Args[1:],
		getenv:      getenv,
		stdin:       os.Stdin,
		stdout:      os.Stdout,
		stderr:      os.Stderr,
		interactive: isTerminal(os.Stdin),
	}
	os.Exit(run(ctx, p))
}

// getenv gives PULUMI_HOME the Pulumi CLI's default, which goes by the account's home and not by HOME.
func getenv(name string) string {
	if name == "PULUMI_HOME" && os.Getenv(name) == "" {
		if account, err := user.Current(); err == nil {
			return filepath.Join(account.HomeDir, ".pulumi")
		}
	}
	return os.Getenv(name)
}

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func run(ctx context.Context, p process) (exitStatus int) {
	root := rootCommand(p)
	flagsAreValid := false // Cobra's own errors about the command line have no type, but all come before this hook.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := checkFlags(cmd, p.getenv)
		flagsAreValid = err == nil
		return err
	}
	root.SetArgs(append([]string{}, p.args...)) // Given nil, cobra would read os.Args.

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
		err = refuseUnknownCommand(cmd, cmd.Flags().Args()) // The flags of a mistyped command are unknown too.
	}
	fmt.Fprintln(p.stderr, "statekeep:", printable(err.Error(), "\n"))
	if _, misused := errors.AsType[usageError](err); misused || !flagsAreValid {
		if cmd.HasParent() && !cmd.HasSubCommands() {
			fmt.Fprintln(p.stderr, "Usage:", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		fmt.Fprintf(p.stderr, "Run `%s --help` for more.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}
