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
	cmd := &cobra.Command{
		Use:     verb + " STACK --version N",
		Short:   summary,
		Long:    summary + ".",
		Example: "  statekeep " + verb + " shop/prod --version 12",
	}
	version := addVersion(cmd, p, "version", "the version `N`")
	cobra.CheckErr(cmd.MarkFlagRequired("version"))
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, stack string) (client.Stack, error) {
		return server.SetPin(ctx, stack, *version, pinned)
	}, func(w io.Writer, stack client.Stack) {
		fmt.Fprintf(w, "Pinned versions of %s: %s.\n", stack.Name, ranges(stack.Pins))
	})
}
