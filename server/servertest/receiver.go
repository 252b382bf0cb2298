package servertest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/webhook"
)

// ReceiverPath stands for the credential in a chat tool's URL.
const ReceiverPath = "/private-path"

// A Receiver takes a webhook's deliveries, and fails the test on one whose signature is wrong.
type Receiver struct {
	*httptest.Server
	Arrivals chan webhook.Event

	secret atomic.Pointer[string]
	status atomic.Int64
	ids    sync.Map
}

// NewReceiver adds a webhook that points at a new receiver.
func (c Client) NewReceiver(request client.WebhookRequest) *Receiver {
	c.t.Helper()
	receiver := &Receiver{Arrivals: make(chan webhook.Event, 1000)}
	receiver.Answer(http.StatusOK)
	receiver.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event webhook.Event
		body, _ := io.ReadAll(r.Body)
		verifier, err := standardwebhooks.NewWebhook(*receiver.secret.Load())
		if assert.NoError(c.t, err) && assert.NoError(c.t, verifier.Verify(body, r.Header)) &&
			assert.NoError(c.t, json.Unmarshal(body, &event)) {
			receiver.ids.Store(r.Header.Get("webhook-id"), true)
			receiver.Arrivals <- event
		}
		assert.Equal(c.t, ReceiverPath, r.URL.Path)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(receiver.status.Load()))
	}))
	c.t.Cleanup(receiver.Close)
	request.URL = receiver.URL + ReceiverPath
	hook, err := c.API().AddWebhook(c.t.Context(), request)
	require.NoError(c.t, err)
	receiver.secret.Store(&hook.Secret)
	return receiver
}

// Answer sets the status of the answers to come.
func (r *Receiver) Answer(status int) { r.status.Store(int64(status)) }

// Events has a server send what is due, and returns what has arrived since the last call.
func (r *Receiver) Events(from *Server) (events []webhook.Event) {
	from.t.Helper()
	require.NoError(from.t, from.Store.Notify(from.t.Context()))
	for len(r.Arrivals) > 0 {
		events = append(events, <-r.Arrivals)
	}
	return events
}

// Types is [Receiver.Events] for only their types.
func (r *Receiver) Types(from *Server) (types []webhook.Type) {
	from.t.Helper()
	for _, event := range r.Events(from) {
		types = append(types, event.Type)
	}
	return types
}

// IDs returns the different IDs that deliveries have had.
func (r *Receiver) IDs() (ids []string) {
	for id := range r.ids.Range {
		ids = append(ids, fmt.Sprint(id))
	}
	return ids
}
