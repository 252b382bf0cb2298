package api

import (
	"net/http"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/server/internal/web"
)

func webhookOf(h webhook.Info) client.Webhook {
	return client.Webhook{
		Name:        h.Name,
		Target:      h.Target,
		Format:      string(h.Format),
		On:          h.Pattern.Shown(),
		Events:      convert(h.Events, func(t webhook.Type) string { return string(t) }),
		Paused:      h.Paused,
		Waiting:     h.Waiting,
		DeliveredAt: h.DeliveredAt,
		LastError:   h.LastError,
	}
}

func (a adapter) addWebhook(x *web.Exchange) error {
	request, err := web.Read[client.WebhookRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	pattern, err := stack.ParsePattern(request.On)
	if err != nil {
		return err
	}
	format, err := webhook.ParseFormat(request.Format)
	if err != nil {
		return err
	}
	info, secret, err := a.Access.AddWebhook(x.Context(), x.Caller, access.NewWebhook{
		Name:    request.Name,
		URL:     request.URL,
		Pattern: pattern,
		Format:  format,
		Events:  convert(request.Events, func(t string) webhook.Type { return webhook.Type(t) }),
	})
	if err != nil {
		return err
	}
	hook := webhookOf(info)
	hook.Secret = secret
	return web.Reply(x, hook)
}

func (a adapter) listWebhooks(x *web.Exchange) error {
	hooks, err := a.Access.Webhooks(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, client.WebhookList{Webhooks: convert(hooks, webhookOf)})
}

func (a adapter) removeWebhook(x *web.Exchange) error {
	name := x.Var("name")
	warnings, err := a.Access.RemoveWebhook(x.Context(), x.Caller, name)
	if err != nil {
		return err
	}
	return web.Reply(x, client.Named{Name: name, Warnings: warnings})
}

func (a adapter) setPaused(x *web.Exchange) error {
	name := x.Var("name")
	paused := x.Request.Method == http.MethodPut
	warnings, err := a.Access.SetWebhookPaused(x.Context(), x.Caller, name, paused)
	if err != nil {
		return err
	}
	return web.Reply(x, client.Named{Name: name, Warnings: warnings})
}

func (a adapter) testWebhook(x *web.Exchange) error {
	name := x.Var("name")
	if err := a.Access.TestWebhook(x.Context(), x.Caller, name); err != nil {
		return err
	}
	return web.Reply(x, client.Named{Name: name})
}
