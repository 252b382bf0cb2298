package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

func keysCommand(p process) *cobra.Command {
	keys := &cobra.Command{
		Use:     "keys",
		Short:   "List, add, remove and rotate the keys that open the store",
		Long:    "List, add, remove and rotate the keys that open the store. All of these work while servers run.",
		Example: "  statekeep keys add hashivault://statekeep",
	}
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the key slots",
		Example: "  statekeep keys list",
		Args:    cobra.NoArgs,
	}
	add := &cobra.Command{
		Use:     "add URL",
		Short:   "Let another key open the store",
		Example: "  statekeep keys add 'awskms://alias/statekeep?region=eu-west-1'\n  statekeep keys add age://age1…",
		Args:    cobra.ExactArgs(1),
	}
	remove := &cobra.Command{
		Use:   "remove URL",
		Short: "Remove a key slot",
		Long: "Remove a key slot, provided that another is known to open the store. " +
			"First move the servers to another key.\n" +
			"Whoever has used the removed key may have kept the root key: " +
			"`statekeep keys rotate` shuts them out of new data.",
		Example: "  statekeep keys remove file:///etc/statekeep/key",
		Args:    cobra.ExactArgs(1),
	}
	rotate := &cobra.Command{
		Use:   "rotate",
		Short: "Make a new root key and new stack keys",
		Long: "Make a new root key and a new key for each stack. " +
			"Every slot's key must be within reach, apart from age recipients.\n" +
			"Old versions and the secrets in users' config files still open afterwards.",
		Example: "  statekeep keys rotate",
		Args:    cobra.NoArgs,
	}
	return withSubcommands(keys,
		onStore(list, p, store.Options{}, listKeys, writeKeys),
		onStore(add, p, store.Options{}, addKey, writeKeys),
		onStore(remove, p, store.Options{}, removeKey, writeKeys),
		onStore(rotate, p, store.Options{}, rotateKeys, writeKeys),
	)
}

func listKeys(ctx context.Context, s *store.Store, by upkeep.Operator, _ []string) (upkeep.KeyReport, error) {
	return s.Upkeep.ListKeys(ctx, by)
}

func addKey(ctx context.Context, s *store.Store, by upkeep.Operator, args []string) (upkeep.KeyReport, error) {
	return s.Upkeep.AddKey(ctx, by, args[0])
}

func removeKey(ctx context.Context, s *store.Store, by upkeep.Operator, args []string) (upkeep.KeyReport, error) {
	return s.Upkeep.RemoveKey(ctx, by, store.SlotURL(args[0]))
}

func rotateKeys(ctx context.Context, s *store.Store, by upkeep.Operator, _ []string) (upkeep.KeyReport, error) {
	return s.Upkeep.RotateKeys(ctx, by)
}

func writeKeys(w io.Writer, report upkeep.KeyReport) {
	rows := [][]string{{"SLOT", "ADDED", ""}}
	for _, slot := range report.Slots {
		note := ""
		if slot.InUse {
			note = "opened the store just now"
		}
		rows = append(rows, []string{slot.URL, timeText(slot.AddedAt), note})
	}
	writeTable(w, rows)
	fmt.Fprintf(w, "\nThe root key is at generation %d.\n", report.Generation)
	if report.RotatedStacks > 0 {
		fmt.Fprintf(w, "%s got a new key.\n", count(report.RotatedStacks, "stack"))
	}
	writeList(w, "These stacks have moved to another store, and kept their keys here:", report.MovedStacks)
	if !slices.ContainsFunc(report.Slots, func(slot upkeep.KeySlot) bool { return slot.InUse }) {
		fmt.Fprintln(w, "The key that this command used no longer opens the store: "+
			"from now on, pass one of the above as --key.")
	}
}
