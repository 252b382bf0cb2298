package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

// refuseUnknownCommand is the check of arguments for a command that has only subcommands. Any argument that is left
// for it names none of them.
func refuseUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	unknown := fmt.Sprintf("unknown command %.50q", args[0])
	meant := commandsLike(cmd, args[0])
	if len(meant) == 0 {
		return errors.New(unknown)
	}
	return fmt.Errorf("%s: did you mean %s?", unknown, english.WordSeries(meant, "or"))
}

// synonyms has the commands that other tools know by another word.
var synonyms = map[string][]string{
	"ls": {"list", "stacks"}, "list": {"stacks"}, "delete": {"rm", "remove", "revoke", "unset"},
	"remove": {"rm", "revoke", "unset"}, "rm": {"remove", "revoke", "unset"},
	"mv": {"rename"}, "move": {"rename", "migrate"},
	"new": {"create", "add"}, "add": {"create", "set"}, "create": {"add"}, "log": {"history"}, "find": {"search"},
	"undo": {"rollback"}, "check": {"doctor", "verify"}, "retention": {"retain"},
}

// commandsLike returns the commands that a word may stand for below cmd, with the best kind of guess that finds any.
func commandsLike(cmd *cobra.Command, word string) []string {
	word = strings.ToLower(word)
	isSynonym := func(c *cobra.Command) bool { return slices.Contains(synonyms[word], c.Name()) }
	isNamed := func(c *cobra.Command) bool { return c.Name() == word }
	isSpelledLike := func(c *cobra.Command) bool {
		cmd.SuggestionsMinimumDistance = min(2, len(word)/2) // Two edits lead from any short word to any other.
		return slices.Contains(cmd.SuggestionsFor(word), c.Name())
	}
	for _, guess := range [][]string{
		commandPaths(cmd.Commands(), isSynonym),
		commandPaths(everyCommand(cmd.Root()), isNamed),
		commandPaths(cmd.Commands(), isSpelledLike),
	} {
		if len(guess) > 0 {
			return guess
		}
	}
	return nil
}

func commandPaths(commands []*cobra.Command, isWanted func(*cobra.Command) bool) (paths []string) {
	for _, cmd := range commands {
		if isWanted(cmd) {
			paths = append(paths, "`"+cmd.CommandPath()+"`")
		}
	}
	return paths
}

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}
