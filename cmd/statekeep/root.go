package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

func rootCommand(p process) *cobra.Command {
	root := &cobra.Command{
		Use:           "statekeep",
		Short:         "A self-hosted state backend for Pulumi, Terraform and OpenTofu",
		Example:       "  statekeep serve\n  statekeep history shop/prod",
		Version:       thisBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	addGroup(root, "Commands that work on the store:",
		initCommand(p), serveCommand(p), adminTokenCommand(p), keysCommand(p),
		verifyCommand(p), gcCommand(p), recoverCommand(p))
	addGroup(root, "Commands that move whole histories:",
		backupCommand(p), drillCommand(p), migrateCommand(p), adoptCommand(p), ejectCommand(p))
	addGroup(root, "Commands that look at a server's stacks:",
		stacksCommand(p), locksCommand(p), historyCommand(p), diffCommand(p),
		blameCommand(p), searchCommand(p), exportCommand(p))
	addGroup(root, "Commands that change a server's stacks:",
		rollbackCommand(p), importCommand(p), acceptCommand(p), guardCommand(p),
		freezeCommand(p), unfreezeCommand(p), unlockCommand(p),
		pinCommand(p), unpinCommand(p), createCommand(p), tagCommand(p),
		protectCommand(p), unprotectCommand(p), undeleteCommand(p), purgeCommand(p))
	addGroup(root, "Commands that administer a server:",
		tokenCommand(p), grantCommand(p), trustCommand(p), webhookCommand(p), auditCommand(p))
	root.AddCommand(healthCommand(p), versionCommand(p))
	addCobraCommands(root)
	return root
}

// addCobraCommands adds help and completion as cobra would, but with an example each.
func addCobraCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  statekeep help backup create"
		case "completion":
			cmd.Example = "  statekeep completion bash > ~/.local/share/bash-completion/completions/statekeep"
			for _, shell := range cmd.Commands() {
				shell.Example = "  statekeep completion " + shell.Name()
			}
		}
	}
}

// checkFlags completes a command's flags from the environment, and reports every mistake in them at once.
func checkFlags(cmd *cobra.Command, getenv func(string) string) error {
	return errors.Join(readSettings(cmd.Flags(), getenv), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// withSubcommands completes a command that does nothing by itself. A command without an example takes
// that of its first subcommand.
func withSubcommands(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, subcommand := range subcommands {
		names = append(names, subcommand.Name())
	}
	cmd.Example = cmp.Or(cmd.Example, subcommands[0].Example)
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		other, _, err := cmd.Root().Find(args)
		if len(args) > 0 && err == nil {
			return usageError{fmt.Errorf("%q is a command of its own: run `%s`", args[0], other.CommandPath())}
		}
		return usageError{errors.New("say " + english.WordSeries(names, "or"))}
	}
	cmd.AddCommand(subcommands...)
	return cmd
}
