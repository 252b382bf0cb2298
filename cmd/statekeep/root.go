package main

import (
	"cmp"
	"errors"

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
		Args:          refuseUnknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	addGroup(root, "Commands that work on the store:",
		initCommand(p), serveCommand(p), adminTokenCommand(p), keysCommand(p),
		doctorCommand(p), verifyCommand(p), gcCommand(p), recoverCommand(p))
	addGroup(root, "Commands that move whole histories:",
		backupCommand(p), drillCommand(p), migrateCommand(p), adoptCommand(p), ejectCommand(p))
	addGroup(root, "Commands that look at a server's stacks:",
		stacksCommand(p), locksCommand(p), waitCommand(p), historyCommand(p), diffCommand(p),
		blameCommand(p), searchCommand(p), dependentsCommand(p), exportCommand(p))
	addGroup(root, "Commands that change a server's stacks:",
		createCommand(p), renameCommand(p), tagCommand(p), rmCommand(p), undeleteCommand(p), purgeCommand(p),
		rollbackCommand(p), importCommand(p), acceptCommand(p), unlockCommand(p), pinCommand(p), unpinCommand(p))
	addGroup(root, "Commands that restrict a stack, or keep a standing rule:",
		rulesCommand(p), freezeCommand(p), unfreezeCommand(p), protectCommand(p), unprotectCommand(p),
		guardCommand(p), retainCommand(p), requireCreateCommand(p))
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
	cmd.Args = refuseUnknownCommand
	cmd.RunE = func(*cobra.Command, []string) error {
		return usageError{errors.New("say " + english.WordSeries(names, "or"))}
	}
	cmd.AddCommand(subcommands...)
	return cmd
}
