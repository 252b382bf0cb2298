package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
)

func tagCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tag STACK KEY=VALUE...",
		Short:   "Set or remove a stack's tags",
		Long:    "Set or remove a stack's tags, and keep its others. A KEY alone is a tag without a value.",
		Example: "  statekeep tag network/prod team=platform networking --remove draft",
	}
	var edit client.TagEdit
	cmd.Flags().StringArrayVar(&edit.Remove, "remove", nil, "remove the tag `KEY`")
	cmd.Args = cobra.MatchAll(cobra.MinimumNArgs(1), func(_ *cobra.Command, args []string) (err error) {
		if len(args) == 1 && len(edit.Remove) == 0 {
			return errors.New("give a KEY=VALUE to set, or --remove KEY")
		}
		edit.Set, err = stack.ParseTags(args[1:])
		return err
	})
	return askingAbout(cmd, p, func(ctx context.Context, server *client.Client, name string) (client.Stack, error) {
		return server.EditTags(ctx, name, edit)
	}, func(w io.Writer, tagged client.Stack) {
		fmt.Fprintf(w, "The tags of %s: %s\n", tagged.Name, cmp.Or(stack.Tags(tagged.Tags).String(), "none"))
	})
}
