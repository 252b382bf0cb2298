package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func pinCommand(p process) *cobra.Command {
	return setPinCommand(p, "pin", "Keep a version whatever the retention", true)
}

func unpinCommand(p process) *cobra.Command {
	return setPinCommand(p, "unpin", "Leave a pinned version to retention again", false)
}

func setPinCommand(p process, verb, summary string, pinned bool) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " STACK --version N", Short: summary, Long: summary + ".", Example: "  statekeep " + verb + " shop/prod --version 12"}
	version, report := addVersion(cmd, p, "version", "the version `N`"), addReport(cmd, p)
	cobra.CheckErr(cmd.MarkFlagRequired("version"))
	return onStack(cmd, p, func(ctx context.Context, server *client.Client, name string) error {
		stack, err := server.SetPin(ctx, name, *version, pinned)
		if err != nil {
			return err
		}
		return show(report, stack, func(w io.Writer) { fmt.Fprintf(w, "Pinned versions of %s: %s.\n", stack.Name, ranges(stack.Pins)) })
	})
}
