package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statekeep/statekeep/internal/client"
)

func webhookCommand(p process) *cobra.Command {
	cmd := &cobra.Command{Use: "webhook", Short: "Tell a chat tool or another service what happens"}
	subcommands := []*cobra.Command{webhookAddCommand(p), webhookListCommand(p)}
	for _, action := range webhookActions {
		subcommands = append(subcommands, action.command(p))
	}
	return withSubcommands(cmd, subcommands...)
}

func webhookAddCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME URL",
		Short: "Add a webhook",
		Long: "Add a webhook. " +
			"In the default format, the secret that signs its deliveries is printed alone on standard output, " +
			"and only this once.\n\n" +
			"The events about a stack are update.finished, guard.tripped, lock.overdue, stack.renamed, " +
			"stack.rolled-back,\nstack.deleted, stack.undeleted and stack.purged. A webhook on all stacks also gets\n" +
			"backup.failed, drill.failed and verify.failed." + patternHelp,
		Example: "  statekeep webhook add alerts https://chat.example.com/hooks/… --format mattermost " +
			"--event guard.tripped,lock.overdue,backup.failed",
		Args: cobra.ExactArgs(2),
	}
	var request client.WebhookRequest
	cmd.Flags().Var((*patternFlag)(&request.On), "on", "the `PATTERN` of the stacks to hear of; by default, all")
	cmd.Flags().StringSliceVar(&request.Events, "event", nil, "the `EVENTS` to hear of; by default, all")
	cmd.Flags().StringVar(&request.Format, "format", "",
		"the `FORMAT` of the body: slack, mattermost, google-chat or teams; by default, signed")
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Webhook, error) {
		request.Name = args[0]
		request.URL = strings.TrimSpace(args[1])
		return server.AddWebhook(ctx, request)
	}, func(w io.Writer, hook client.Webhook) {
		fmt.Fprintf(p.stderr, "The webhook %s gets %s.\n", hook.Name, strings.Join(hook.Events, ", "))
		if request.Format == "" || request.Format == "signed" { // No chat tool checks a signature.
			fmt.Fprintln(p.stderr, "Its signing secret is shown only this once.")
			fmt.Fprintln(w, hook.Secret)
		}
	})
}

func webhookListCommand(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List webhooks, and how each is doing",
		Long:    "List the webhooks that you are admin of. A URL's path is not shown, since it is often a credential.",
		Example: "  statekeep webhook list",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, _ []string) (client.WebhookList, error) {
		return server.Webhooks(ctx)
	}, func(w io.Writer, list client.WebhookList) {
		rows := [][]string{{"NAME", "TARGET", "FORMAT", "ON", "EVENTS", "DELIVERED", "WAITING", "STATUS"}}
		for _, h := range list.Webhooks {
			status := "ok"
			if h.Paused {
				status = "paused"
			} else if h.LastError != "" {
				status = "failing: " + h.LastError
			}
			rows = append(rows, []string{
				h.Name, h.Target, h.Format, h.On, strings.Join(h.Events, ","),
				timeOrNever(h.DeliveredAt), strconv.Itoa(h.Waiting), status,
			})
		}
		writeTableOr(w, rows, "There are no webhooks.")
	})
}

// A webhookAction is a subcommand that takes only a webhook's name.
type webhookAction struct {
	verb, summary string
	send          func(*client.Client, context.Context, string) (client.Named, error)
	// done is what the command prints, with %s for the name.
	done string
}

var webhookActions = []webhookAction{{
	verb:    "remove",
	summary: "Remove a webhook, and the events that it has yet to take",
	send:    (*client.Client).RemoveWebhook,
	done:    "Removed the webhook %s.",
}, {
	verb:    "test",
	summary: "Send a webhook a ping",
	send:    (*client.Client).TestWebhook,
	done:    "A ping for %s is queued. `statekeep webhook list` shows how it went.",
}, {
	verb:    "pause",
	summary: "Keep a webhook from hearing of events",
	send:    (*client.Client).PauseWebhook,
	done:    "The webhook %s is paused.",
}, {
	verb:    "resume",
	summary: "Let a webhook send again, as after a restore",
	send:    (*client.Client).ResumeWebhook,
	done:    "The webhook %s sends again.",
}}

func (a webhookAction) command(p process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     a.verb + " NAME",
		Short:   a.summary,
		Long:    a.summary + ".",
		Example: "  statekeep webhook " + a.verb + " alerts",
		Args:    cobra.ExactArgs(1),
	}
	return asking(cmd, p, func(ctx context.Context, server *client.Client, args []string) (client.Named, error) {
		hook, err := a.send(server, ctx, args[0])
		writeWarnings(p.stderr, hook.Warnings)
		return hook, err
	}, func(w io.Writer, hook client.Named) { fmt.Fprintf(w, a.done+"\n", hook.Name) })
}
