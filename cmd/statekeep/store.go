package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// openStore opens a store and says which, so that nobody works on the wrong one unawares.
func openStore(ctx context.Context, p process, location store.Location, options store.Options) (*store.Store, error) {
	if err := location.Validate(); err != nil {
		return nil, usageError{err}
	}
	opened, err := store.Open(ctx, location, options)
	if err != nil {
		return nil, err
	}
	verb := "Opened"
	if opened.Created {
		verb = "Created"
	}
	fmt.Fprintf(p.stderr, "%s store %s: %s\n", verb, opened.ID, location)
	return opened, nil
}

func warnOfOnlyKey(ctx context.Context, p process, opened *store.Store) {
	if opened.Location.HasOnlyKeysBesideData(ctx, opened.Ring.Detached()) {
		fmt.Fprintf(p.stderr, "Warning: the only key lies beside the data. Copy %s to a safe place, "+
			"or add another with `statekeep keys add`: without a key, nothing in this store or its backups "+
			"can be read.\n", opened.Location.KeyFile())
	}
}

func warnOfMoves(ctx context.Context, p process, opened *store.Store) error {
	moves, err := opened.Upkeep.Moves(ctx)
	for _, move := range moves {
		fmt.Fprintf(p.stderr, "Warning: %s. What is served here is out of date, and takes no writes.\n",
			printable(move.String(), ""))
	}
	return err
}

// operator is who the audit log names for a command that holds the store's key, and so needs no token.
func operator(p process) audit.Actor {
	// A container may have nothing but the number.
	name := cmp.Or(p.getenv("USER"), p.getenv("USERNAME"), strconv.Itoa(os.Getuid()))
	return audit.Actor{User: "operator:" + printable(name, ""), Address: "local"}
}

// onStore is [reporting] for a command that works on an existing store.
func onStore[Report any](
	cmd *cobra.Command, p process, options store.Options,
	act func(ctx context.Context, opened *store.Store, by upkeep.Operator, args []string) (Report, error),
	asText func(io.Writer, Report),
) *cobra.Command {
	location := addStoreSettings(cmd.Flags(), p.getenv)
	return reporting(cmd, p, func(ctx context.Context, by upkeep.Operator, args []string) (result Report, _ error) {
		opened, err := openStore(ctx, p, *location, options)
		if err != nil {
			return result, err
		}
		defer opened.Close()
		return act(ctx, opened, by, args)
	}, asText)
}

// reporting makes cmd call act with a progress bar, and print what that returns as JSON or with asText.
func reporting[Report any](
	cmd *cobra.Command, p process,
	act func(ctx context.Context, by upkeep.Operator, args []string) (Report, error),
	asText func(io.Writer, Report),
) *cobra.Command {
	report := addReport(cmd, p)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		bar := &progress{terminal: p.stderr}
		result, err := act(cmd.Context(), upkeep.Operator{Actor: operator(p), Progress: bar.show}, args)
		bar.clear()
		_, hasReport := errors.AsType[withReport](err)
		if err != nil && !hasReport {
			return err
		}
		if err := show(report, result, func(w io.Writer) { asText(w, result) }); err != nil {
			return err
		}
		return err
	}
	return cmd
}

// withReport is a failure whose report is still printed.
type withReport struct{ error }

var errDamage = withReport{errors.New("the store is damaged; docs/recovery.md says how to repair it")}
