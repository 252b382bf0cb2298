package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/client"
)

func tokenCommand(p process) *cobra.Command {
	return withSubcommands(&cobra.Command{Use: "token", Short: "Create, list, rotate, revoke or resume tokens"},
		tokenCreateCommand(p), tokenListCommand(p), tokenRotateCommand(p), tokenRevokeCommand(p), tokenResumeCommand(p))
}

func tokenCreateCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE --on PATTERN",
		Short: "Make a token with a role",
		Long: "Make a token with a role. It is printed alone on standard output, and only this once.\n" +
			"`statekeep grant add --token NAME` gives it more.",
		Example: "  statekeep token create shop-ci --role writer --on 'shop/*' --expires 90d",
		Args:    cobra.ExactArgs(1),
	}
	granted := addRole(cmd)
	expiresIn := addExpiry(cmd, "how long it lasts; by default, until it is revoked")
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Token, error) {
		return server.CreateToken(ctx, client.TokenRequest{
			Name:      args[0],
			Role:      string(granted.role),
			On:        string(granted.on),
			ExpiresIn: expiresIn(),
		})
	}, func(w io.Writer, token client.Token) {
		fmt.Fprintf(p.stderr, "The token %s is %s. Expires: %s. It is shown only this once.\n",
			token.Name, rolesText(token.Grants), expiryText(token))
		fmt.Fprintln(w, token.Secret)
	})
}

// addExpiry adds the flag --expires, and returns the function that gives its seconds.
func addExpiry(cmd *cobra.Command, usage string) func() uint32 {
	lifetime := new(periodFlag)
	cmd.Flags().Var(lifetime, "expires", usage)
	seconds := func() float64 { return time.Duration(*lifetime).Seconds() }
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("expires") && (seconds() < 1 || seconds() > math.MaxUint32) {
			return usageError{errors.New("--expires must be from a second to 136 years, or left out")}
		}
		return nil
	}
	return func() uint32 { return uint32(seconds()) }
}

func tokenRotateCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate NAME",
		Short: "Give a token a new secret",
		Long: "Give a token a new secret, under the same name and grants. It is printed alone on standard output, " +
			"and only this once.\nThe old secret gets a name of its own, and expires after the overlap. " +
			"If it has leaked, revoke it by that name.",
		Example: "  statekeep token rotate shop-ci --overlap 2d",
		Args:    cobra.ExactArgs(1),
	}
	overlap := periodFlag(access.DefaultOverlap)
	cmd.Flags().Var(&overlap, "overlap", "how long the old secret still works")
	expiresIn := addExpiry(cmd, "how long the new secret lasts; by default, as long as the old one was to")
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Rotated, error) {
		seconds := uint32(min(time.Duration(overlap).Seconds(), math.MaxUint32))
		return server.RotateToken(ctx, args[0], client.RotateRequest{Overlap: &seconds, ExpiresIn: expiresIn()})
	}, func(w io.Writer, rotated client.Rotated) {
		token, former := rotated.Token, rotated.Former
		fmt.Fprintf(p.stderr, "The token %s has a new secret, which is shown only this once. Expires: %s.\n"+
			"The old secret is now the token %s. Expires: %s.\n",
			token.Name, expiryText(token), former.Name, expiryText(former))
		fmt.Fprintln(w, token.Secret)
	})
}

func tokenListCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List tokens, and when each was last used",
		Long: "List the tokens that you may revoke, with those of running CI jobs and of browsers. " +
			"Last use is kept to the minute.",
		Example: "  statekeep token list",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.TokenList, error) {
		return server.Tokens(ctx)
	}, func(w io.Writer, list client.TokenList) {
		rows := [][]string{{"NAME", "KIND", "USER", "ROLES", "EXPIRES", "LAST USED", "NOTE"}}
		for _, t := range list.Tokens {
			rows = append(rows, []string{
				t.Name, t.Kind, t.User, rolesText(t.Grants),
				expiryText(t), timeOrNever(t.LastUsedAt), cmp.Or(t.Note, "-"),
			})
		}
		writeTableOr(w, rows, "There are no tokens.")
	})
}

func expiryText(token client.Token) string {
	switch {
	case token.Expired:
		return timeText(token.ExpiresAt) + " (expired)"
	case token.Suspended:
		return timeOrNever(token.ExpiresAt) + " (suspended)"
	}
	return timeOrNever(token.ExpiresAt)
}

func tokenRevokeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token at once",
		Long: "End a token at once, on every server. " +
			"An update that it started can save no more, and keeps what it has saved.",
		Example: "  statekeep token revoke shop-ci",
		Args:    cobra.ExactArgs(1),
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Revoked, error) {
		revoked, err := server.RevokeToken(ctx, args[0])
		writeWarnings(p.stderr, revoked.Warnings)
		return revoked, err
	}, writeRevoked)
}

func writeRevoked(w io.Writer, revoked client.Revoked) {
	writeList(w, "Revoked:", revoked.Tokens)
	writeList(w, "These stacks are still locked by runs that can now save nothing; "+
		"`statekeep unlock STACK` frees one:", revoked.Locked)
}

func tokenResumeCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [NAME]...",
		Short: "Let suspended tokens and trust rules work again",
		Long: "Let tokens and trust rules work again that were suspended when the store fell into doubt. " +
			"A trust rule's name is trust:NAME.\n" +
			"Without a name, all are resumed: first revoke or remove again whatever had been taken away.",
		Example: "  statekeep token resume shop-ci trust:github\n  statekeep token resume",
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Resumed, error) {
		return server.ResumeTokens(ctx, client.ResumeRequest{Names: args})
	}, func(w io.Writer, resumed client.Resumed) {
		if len(resumed.Resumed) == 0 {
			fmt.Fprintln(w, "No such token or trust rule is suspended.")
		}
		writeList(w, "Resumed:", resumed.Resumed)
	})
}
