package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func trustCommand(p process) *cobra.Command {
	return withSubcommands(&cobra.Command{Use: "trust", Short: "Let CI jobs in by their OIDC tokens"},
		trustAddCommand(p), trustListCommand(p), trustRemoveCommand(p))
}

// claimsFlag gathers flags such as ref=refs/heads/main.
type claimsFlag map[string]string

func (f claimsFlag) Type() string { return "claim" }

func (f claimsFlag) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		pairs = append(pairs, name+"="+f[name])
	}
	return strings.Join(pairs, " ")
}

func (f claimsFlag) Set(text string) error {
	name, value, _ := strings.Cut(text, "=")
	switch {
	case name == "" || value == "":
		return fmt.Errorf("%q is not a claim such as repository=acme/shop", text)
	case f[name] != "":
		return fmt.Errorf("the claim %q is given twice: add a rule for each value", name)
	}
	f[name] = value
	return nil
}

func trustAddCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME --issuer URL --audience TEXT --claim NAME=VALUE --role ROLE --on PATTERN",
		Short: "Give a role to the jobs whose tokens match",
		Long: "Give a role to the CI jobs whose OIDC tokens have the issuer, the audience and every claim. " +
			"In a claim's value,\n" +
			"* stands for any text. One claim must say whose job it is. " +
			"A job has the roles of all the rules that it matches.",
		Example: "  statekeep trust add shop-deploy --issuer https://token.actions.githubusercontent.com " +
			"--audience https://state.example.com \\\n" +
			"    --claim repository=acme/shop --claim ref=refs/heads/main --role writer --on 'shop/*'",
		Args: cobra.ExactArgs(1),
	}
	granted := addRole(cmd)
	request := client.TrustRequest{Claims: map[string]string{}}
	cmd.Flags().StringVar(&request.Issuer, "issuer", "", "the `URL` in the tokens' claim iss")
	cmd.Flags().StringVar(&request.Audience, "audience", "", "the `TEXT` in their claim aud")
	cmd.Flags().Var(claimsFlag(request.Claims), "claim", "a `NAME=VALUE` that they must have; give it once for each")
	cobra.CheckErr(cmd.MarkFlagRequired("issuer"))
	cobra.CheckErr(cmd.MarkFlagRequired("audience"))
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Trust, error) {
		request.Name = args[0]
		request.Role = string(granted.role)
		request.On = string(granted.on)
		return server.AddTrust(ctx, request)
	}, func(w io.Writer, t client.Trust) {
		fmt.Fprintf(w, "Jobs with %s are %s.\n", printable(claimsFlag(t.Claims).String(), ""), rolesText(t.Grants))
	})
}

func trustListCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List trust rules",
		Long:    "List the trust rules that you are admin of.",
		Example: "  statekeep trust list",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.TrustList, error) {
		return server.Trusts(ctx)
	}, func(w io.Writer, list client.TrustList) {
		rows := [][]string{{"NAME", "ISSUER", "AUDIENCE", "CLAIMS", "ROLES"}}
		for _, t := range list.Rules {
			claims := claimsFlag(t.Claims).String()
			roles := rolesText(t.Grants)
			if t.Suspended {
				roles += " (suspended)"
			}
			rows = append(rows, []string{t.Name, t.Issuer, t.Audience, claims, roles})
		}
		writeTableOr(w, rows, "There are no trust rules.")
	})
}

func trustRemoveCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a trust rule",
		Long:    "Remove a trust rule, and revoke the tokens of the running jobs that no other rule let in.",
		Example: "  statekeep trust remove shop-deploy",
		Args:    cobra.ExactArgs(1),
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Revoked, error) {
		revoked, err := server.RemoveTrust(ctx, args[0])
		writeWarnings(p.stderr, revoked.Warnings)
		return revoked, err
	}, func(w io.Writer, revoked client.Revoked) {
		fmt.Fprintf(w, "Removed the trust rule %s.\n", cmd.Flags().Arg(0))
		writeRevoked(w, revoked)
	})
}
