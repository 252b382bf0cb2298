package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func grantCommand(p process) *cobra.Command {
	return withSubcommands(&cobra.Command{Use: "grant", Short: "Add, list or remove grants of a role"},
		grantAddCommand(p), grantListCommand(p), grantRemoveCommand(p))
}

// subjectFlags are the flags that say who a grant is for. Each is named after a kind of subject.
var subjectFlags = []struct{ kind, usage string }{
	{"user", "a person, by the `NAME` that the identity provider gives"},
	{"group", "a group's `NAME` at the identity provider"},
	{"token", "a token's `NAME`"},
	{"trust", "a trust rule's `NAME`"},
}

// addGrantFlags adds the flags that name a grant, with their help. The function that it returns reads the flags.
func addGrantFlags(cmd *cobra.Command) func() client.Grant {
	cmd.Use += " (--user | --group | --token | --trust) NAME --role ROLE --on PATTERN"
	cmd.Long = cmd.Short + ". You must be admin of all that the pattern could select."
	granted := addRole(cmd)
	var kinds []string
	for _, subject := range subjectFlags {
		cmd.Flags().String(subject.kind, "", subject.usage)
		kinds = append(kinds, subject.kind)
	}
	cmd.MarkFlagsOneRequired(kinds...)
	cmd.MarkFlagsMutuallyExclusive(kinds...)
	return func() client.Grant {
		grant := client.Grant{Role: string(granted.role), On: string(granted.on)}
		for _, kind := range kinds {
			if flag := cmd.Flags().Lookup(kind); flag.Changed {
				grant.Subject = kind + ":" + flag.Value.String()
			}
		}
		return grant
	}
}

func grantAddCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add",
		Short: "Give a role to a user, a group, a token or a trust rule",
		Example: "  statekeep grant add --group platform --role maintainer --on '*'\n" +
			"  statekeep grant add --token shop-ci --role outputs --on network/prod",
		Args: cobra.NoArgs,
	}
	grant := addGrantFlags(cmd)
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.Grant, error) {
		return server.AddGrant(ctx, grant())
	}, func(w io.Writer, g client.Grant) {
		fmt.Fprintf(w, "%s is %s on %s.\n", printable(g.Subject, ""), g.Role, g.On)
	})
}

func grantRemoveCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove",
		Short:   "Take a grant back, as it was given",
		Example: "  statekeep grant remove --user ana@example.com --role writer --on 'shop/*'",
		Args:    cobra.NoArgs,
	}
	grant := addGrantFlags(cmd)
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.RemovedGrant, error) {
		removed, err := server.RemoveGrant(ctx, grant())
		writeWarnings(p.stderr, removed.Warnings)
		return removed, err
	}, func(w io.Writer, g client.RemovedGrant) {
		fmt.Fprintf(w, "%s is no longer granted %s on %s.\n", printable(g.Subject, ""), g.Role, g.On)
	})
}

func grantListCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List grants",
		Long:    "List the grants that you are admin of.",
		Example: "  statekeep grant list",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.GrantList, error) {
		return server.Grants(ctx)
	}, func(w io.Writer, list client.GrantList) {
		rows := [][]string{{"TO", "ROLE", "ON", "BY", "SINCE"}}
		for _, g := range list.Grants {
			rows = append(rows, []string{g.Subject, g.Role, g.On, g.CreatedBy, timeText(g.CreatedAt)})
		}
		writeTableOr(w, rows, "There are no grants.")
	})
}
