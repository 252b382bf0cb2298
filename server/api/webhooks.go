package api

import (
	"net/http"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/server/internal/web"
)

func webhookOf(h webhook.Info) client.Webhook {
	return client.Webhook{
		Name:        h.Name,
		Target:      h.Target,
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
	pattern, err := catalog.ParsePattern(request.On)
	if err != nil {
		return err
	}
	info, secret, err := a.Webhooks.Add(x.Context(), x.Caller, webhook.NewHook{
		Name:    request.Name,
		URL:     request.URL,
		Pattern: pattern,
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
	hooks, err := a.Webhooks.List(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, client.WebhookList{Webhooks: convert(hooks, webhookOf)})
}

func (a adapter) removeWebhook(x *web.Exchange) error {
	name := x.Var("name")
	if err := a.Webhooks.Remove(x.Context(), x.Caller, name); err != nil {
		return err
	}
	return web.Reply(x, client.Named{Name: name})
}

func (a adapter) setPaused(x *web.Exchange) error {
	name := x.Var("name")
	paused := x.Request.Method == http.MethodPut
	if err := a.Webhooks.SetPaused(x.Context(), x.Caller, name, paused); err != nil {
		return err
	}
	return web.Reply(x, client.Named{Name: name})
}

func (a adapter) testWebhook(x *web.Exchange) error {
	name := x.Var("name")
	if err := a.Webhooks.Test(x.Context(), x.Caller, name); err != nil {
		return err
	}
	return web.Reply(x, client.Named{Name: name})
}
