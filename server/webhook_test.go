package server_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestWhatIsAnnouncedAndToWhom(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		all, shop := s.NewReceiver(client.WebhookRequest{Name: "all"}),
			s.NewReceiver(client.WebhookRequest{Name: "shop", On: "acme/shop/*"})
		guard := s.NewReceiver(client.WebhookRequest{Name: "guard", Events: []string{"guard.tripped"}})
		createStack(s.Client, dev)
		beginOn(s.Client, dev).complete(s.Client).Is(http.StatusNoContent)
		require.Equal(t, webhook.Data{Stack: dev, Tool: "pulumi", Version: 1, Kind: "update", Result: "succeeded",
			User: "admin", Resources: new(0)}, shop.Events(s)[0].Data)
		require.Equal(t, []webhook.Type{webhook.UpdateFinished}, all.Types(s))

		tf := s.WithPassword(servertest.Token)
		tf.Do("LOCK", netTF, planLock).Is(http.StatusOK)
		tf.Do("UNLOCK", netTF, planLock).Is(http.StatusOK)
		tf.Do("LOCK", netTF, applyLock).Is(http.StatusOK)
		tf.Post(netTF+"?ID=1", tfWith(1, 5)).Is(http.StatusOK)
		tf.Post(netTF+"?ID=1", tfWith(2, 20)).Is(http.StatusOK)
		require.Empty(t, all.Types(s), "a plan is nothing, and an apply has not finished")
		s.Clock.Advance(61 * time.Minute)
		require.Equal(t, []webhook.Type{webhook.LockOverdue}, all.Types(s))
		tf.Do("UNLOCK", netTF, applyLock).Is(http.StatusOK)
		require.Equal(t, "`acme/net/prod`: write by `admin`, saved. Version 2, resources: 20.",
			all.Events(s)[0].Text)

		tf.Post(netTF, tfWith(3, 1)).Is(http.StatusOK)
		require.Equal(t, []webhook.Type{webhook.GuardTripped, webhook.UpdateFinished}, all.Types(s))
		tripped := guard.Events(s)
		require.Len(t, tripped, 1)
		require.Contains(t, tripped[0].Text,
			"dropped 19 of its 20 cloud resources. If that was a mistake, run `statekeep rollback acme/net/prod --to 2`")
		s.Rollback(net, 2, false)
		require.Equal(t, "rollback", all.Events(s)[0].Data.Kind)
		require.Empty(t, shop.Events(s))
	})
}

func TestAnEventCommitsWithItsCauseOrNotAtAll(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		receiver, tf := s.NewReceiver(client.WebhookRequest{Name: "all"}), s.WithPassword(servertest.Token)
		for _, table := range []string{"versions", "webhook_deliveries", "audit_entries"} {
			s.Faults.SetAll(func(_, statement string) error {
				if strings.Contains(statement, "INSERT INTO "+table) {
					return errors.New("broken")
				}
				return nil
			})
			tf.Post(netTF, tfBody).Is(http.StatusServiceUnavailable)
			s.Faults.SetAll(nil)
			require.Zero(t, s.Count("versions"))
			require.Empty(t, receiver.Events(s))
		}
	})
}

func TestEachEventIsSentByOneReplica(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		receiver, replica := s.NewReceiver(client.WebhookRequest{Name: "all"}), s.Replica()
		for serial := range 10 {
			s.WithPassword(servertest.Token).Post(netTF, tfWith(serial, 1)).Is(http.StatusOK)
		}
		s.WithPassword(servertest.Token).Do("LOCK", netTF, applyLock).Is(http.StatusOK)
		s.Clock.Advance(2 * time.Hour)
		var senders sync.WaitGroup
		for _, sender := range []*servertest.Server{s, replica, s, replica} {
			senders.Go(func() { assert.NoError(t, sender.Store.Notify(t.Context())) })
		}
		senders.Wait()
		require.Len(t, receiver.Events(s), 11)
	})
}

func TestAFailingReceiverIsRetriedLessAndLessAndNeverFollowed(t *testing.T) {
	s := newServer(t)
	receiver := s.NewReceiver(client.WebhookRequest{Name: "chat"})
	list := func() client.Webhook {
		return servertest.Decode[client.WebhookList](s.Get(client.Root + "/webhooks")).Webhooks[0]
	}
	receiver.Answer(http.StatusTemporaryRedirect)
	s.Post(client.Root+"/webhooks/chat/test", "").Is(http.StatusOK)
	for _, wait := range []time.Duration{30 * time.Second, time.Minute, 2 * time.Minute, 4 * time.Minute} {
		require.Len(t, receiver.Events(s), 1, wait)
		s.Clock.Advance(wait - 10*time.Second)
		require.Empty(t, receiver.Events(s), wait)
		s.Clock.Advance(10 * time.Second)
	}
	require.Equal(t, "the receiver answered 307 Temporary Redirect", list().LastError)
	receiver.Answer(http.StatusNoContent)
	require.Len(t, receiver.Events(s), 1)
	require.Len(t, receiver.IDs(), 1, "a retry has the ID of the first attempt")
	require.Zero(t, list().LastError)

	receiver.Close()
	s.Post(client.Root+"/webhooks/chat/test", "").Is(http.StatusOK)
	require.Empty(t, receiver.Events(s))
	require.Equal(t, 1, list().Waiting)
	s.Clock.Advance(73 * time.Hour)
	require.Empty(t, receiver.Events(s))
	require.Zero(t, list().Waiting)
	require.NotContains(t, s.Audit(audit.DropDelivery)[0].Detail+s.Get(client.Root+"/webhooks").Body+s.Log(),
		servertest.ReceiverPath)
}

func TestAServerDeliversByItself(t *testing.T) {
	s := newServer(t, func(s *servertest.Server) { s.Config.TendEvery = 10 * time.Millisecond })
	receiver, issuer := s.NewReceiver(client.WebhookRequest{Name: "chat"}), identitytest.New(t, s.Clock.Offset)
	s.Trust("ci", issuer, auth.Writer, "*")
	s.WithPassword(issuer.Token(identitytest.Claims{"sub": "`<!channel> @all"})).Post(netTF, tfBody).Is(http.StatusOK)
	require.Contains(t, (<-receiver.Arrivals).Text, "by `ci:'&lt;!channel&gt; @all`,")
}
