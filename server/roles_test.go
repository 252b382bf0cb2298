package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func newServer(t *testing.T, options ...func(*servertest.Server)) *servertest.Server {
	t.Helper()
	t.Parallel()
	return servertest.New(t, storetest.SQLite(t), options...)
}

func TestOnlyAMaintainerEndsAnothersRun(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ana, ben, boss := s.NewToken("ana", auth.Writer, "acme/*/*"), s.NewToken("ben", auth.Writer, "acme/*/*"),
			s.NewToken("boss", auth.Maintainer, "*")
		createStack(s.Client, dev)
		for _, ender := range []string{ana, boss} {
			u := beginOn(s.As(ana), dev)
			s.As(ben).Post(u.path()+"/cancel", "").
				Fails(http.StatusForbidden, "belongs to token:ana", "role maintainer")
			s.As(ben).Post(stacksAPI+dev+"/unlock", "{}").Fails(http.StatusForbidden)
			s.As(ana).Post(stacksAPI+dev+"/unlock", `{"setAsideJournal":true}`).Fails(http.StatusForbidden)
			u.save(s.Client, emptyState).Is(http.StatusNoContent)
			s.As(ender).Post(u.path()+"/cancel", "").Is(http.StatusNoContent)

			s.WithPassword(ana).Do("LOCK", netTF, applyLock).Is(http.StatusOK)
			s.WithPassword(ben).Do("LOCK", netTF, applyLock).Is(http.StatusConflict, "token:ana")
			s.WithPassword(ben).Post(netTF+"?ID=1", tfBody).Is(http.StatusConflict)
			for _, body := range []string{applyLock, `{"ID":"1"}`, ""} {
				s.WithPassword(ben).Do("UNLOCK", netTF, body).Fails(http.StatusForbidden)
			}
			s.WithPassword(ender).Do("UNLOCK", netTF, "").Is(http.StatusOK)
		}
		require.Len(t, s.Audit(audit.Deny), 12)
		require.Empty(t, s.History(net).Versions)

		announced := servertest.Decode[update](s.As(ana).Post(devPath+"/update", "{}"))
		s.As(ben).Post(devPath+"/update/"+announced.UpdateID, "{}").Fails(http.StatusForbidden, "theirs to start")
	})
}

func TestAPlannerChangesNothing(t *testing.T) {
	s := newServer(t)
	planner := s.NewToken("planner", auth.Planner, "acme/*/*")
	createStack(s.Client, dev)
	preview := servertest.Decode[update](s.As(planner).
		Post(devPath+"/begin-update", `{"updateKind":"preview","tags":{"a":"b"}}`))
	preview.stack = dev
	preview.save(s.Client, emptyState).Fails(http.StatusBadRequest, "preview")
	preview.complete(s.Client).Is(http.StatusNoContent)
	require.Empty(t, s.History(dev).Stack.Tags)

	s.WithPassword(planner).Do("LOCK", netTF, planLock).Is(http.StatusOK)
	s.WithPassword(planner).Post(netTF+"?ID=1", tfBody).Fails(http.StatusForbidden)
	s.WithPassword(planner).Do("UNLOCK", netTF, planLock).Is(http.StatusOK)
}

func TestImportingIntoAProtectedStackTakesAMaintainer(t *testing.T) {
	s := newServer(t)
	createStack(s.Client, dev)
	s.WithPassword(servertest.Token).Post(netTF, tfBody).Is(http.StatusOK)
	createStack(s.Client, "acme/shop/blank")
	s.Post(devPath+"/import", emptyState).Is(http.StatusOK)
	file := s.Get(stacksAPI + dev + "/history").Is(http.StatusOK).Body
	for _, stack := range []string{dev, net, "acme/shop/blank"} {
		s.Do(http.MethodPut, stacksAPI+stack+"/protection", "").Is(http.StatusOK)
	}
	for _, role := range []auth.Role{auth.Writer, auth.Maintainer} {
		token, want := s.NewToken(string(role), role, "*"),
			map[auth.Role]int{auth.Writer: http.StatusForbidden, auth.Maintainer: http.StatusOK}[role]
		s.As(token).Post(devPath+"/import", emptyState).Is(want)
		s.As(token).Post(stacksAPI+dev+"/state", emptyState).Is(want)
		s.As(token).Post(stacksAPI+net+"/state", tfWith(2, 1)).Is(want)
		s.As(token).Post(stacksAPI+"acme/shop/blank/history", file).Is(want)
		s.WithPassword(token).Post(netTF, tfWith(3, 2)).Is(want) // a push with -lock=false
		s.WithPassword(token).Do("LOCK", netTF, `{"ID":"1","Operation":"state-push"}`).Is(want)
		beginOn(s.As(token), dev).complete(s.Client).Is(http.StatusNoContent)
		require.Equal(t, role == auth.Maintainer,
			s.As(token).Post(devPath+"/rename", `{"newName":"old"}`).Status == http.StatusNoContent)
	}
	require.Len(t, s.Audit(audit.Deny), 7)
	require.Len(t, s.History(net).Refused, 1, "it may have been an apply")
}

func TestAWriterAppliesToAProtectedStack(t *testing.T) {
	s := newServer(t)
	writer := s.WithPassword(s.NewToken("writer", auth.Writer, "*"))
	writer.Do("LOCK", netTF, applyLock).Is(http.StatusOK)
	s.Do(http.MethodPut, stacksAPI+net+"/protection", "").Is(http.StatusOK)
	writer.Post(netTF+"?ID=1", tfBody).Is(http.StatusOK)
}

func TestAPlannersPlanCreatesNoStack(t *testing.T) {
	s := newServer(t)
	planner := s.WithPassword(s.NewToken("planner", auth.Planner, "*"))
	planner.Do("LOCK", netTF, planLock).Is(http.StatusOK)
	planner.Get(netTF).Is(http.StatusNotFound)
	planner.Do("UNLOCK", netTF, planLock).Is(http.StatusOK)
	require.Zero(t, s.Count("stacks"))
}

func TestATokensMakerRevokesItWhateverItHasBeenGrantedSince(t *testing.T) {
	s := newServer(t)
	maker := s.As(s.NewToken("maker", auth.Admin, "acme/shop/*"))
	maker.NewToken("ci", auth.Writer, dev)
	s.Grant("token:ci", auth.Outputs, net)
	s.As(s.NewToken("peer", auth.Admin, "acme/shop/*")).Do(http.MethodDelete, client.Root+"/tokens/ci", "").
		Is(http.StatusForbidden)
	require.Equal(t, []string{"ci"}, maker.Revoke("ci").Tokens)
}

func TestNoLargeBodyIsReadForWhoMayNotSendIt(t *testing.T) {
	s := newServer(t)
	createStack(s.Client, dev)
	stranger, large := s.As(s.NewToken("stranger", auth.Outputs, "other/*/*")), strings.Repeat("x", 2<<20)
	for _, path := range []string{"/encrypt", "/decrypt", "/batch-encrypt", "/batch-decrypt", "/update",
		"/begin-update", "/import"} {
		stranger.With("Expect", "100-continue").Post(devPath+path, large).Fails(http.StatusForbidden)
	}
	stranger.With("Expect", "100-continue").Post("/api/stacks/acme/shop", large).Fails(http.StatusForbidden)
}

func TestARenameNeedsRightsOnBothNames(t *testing.T) {
	s := newServer(t)
	createStack(s.Client, dev)
	from, to := s.NewToken("from", auth.Maintainer, dev), s.NewToken("to", auth.Maintainer, "acme/shop/prod")
	for _, token := range []string{from, to} {
		s.As(token).Post(devPath+"/rename", `{"newName":"prod"}`).Fails(http.StatusForbidden)
	}
	s.Grant("token:from", auth.Writer, "acme/shop/p*")
	s.As(from).Post(devPath+"/rename", `{"newName":"prod"}`).Is(http.StatusNoContent)

	s.Do(http.MethodDelete, "/api/stacks/acme/shop/prod", "").Is(http.StatusNoContent)
	for _, token := range []string{from, to} {
		s.As(token).Post(stacksAPI+"acme/shop/prod/undelete", `{"as":"`+dev+`"}`).Fails(http.StatusForbidden)
	}
}

func TestListingsAndTheirCursorsShowOnlyWhatMayBeRead(t *testing.T) {
	s := newServer(t)
	tf := s.WithPassword(servertest.Token)
	for i := range 60 { // more than a page of a search
		tf.Post(fmt.Sprint("/tf/acme/hidden/s", i), tfWith(1, 1)).Is(http.StatusOK)
	}
	for _, project := range []string{"hidden", "shop"} {
		createStack(s.Client, "acme/"+project+"/dev")
		tf.Post("/tf/acme/"+project+"/deleted", tfWith(1, 1)).Is(http.StatusOK)
		tf.Do(http.MethodDelete, "/tf/acme/"+project+"/deleted?force=true", "").Is(http.StatusOK)
		tf.Post("/tf/acme/"+project+"/locked", tfWith(1, 1)).Is(http.StatusOK)
		tf.Do("LOCK", "/tf/acme/"+project+"/locked", applyLock).Is(http.StatusOK)
	}
	createStack(s.Client, "hidden-org/a/b")
	s.Grant("group:g", auth.Reader, "granted/*/*")
	reader := s.As(s.NewToken("reader", auth.Reader, "acme/shop/*"))
	s.Grant("token:reader", auth.Outputs, "acme/hidden/*")
	for _, path := range []string{"/api/user/stacks", client.Root + "/stacks", client.Root + "/stacks?deleted=true",
		client.Root + "/locks", client.Root + "/search?text=vm"} {
		require.NotContains(t, reader.Get(path).Is(http.StatusOK, "shop").Body, "hidden", path)
	}
	reader.Do(http.MethodHead, "/api/stacks/acme/hidden", "").Is(http.StatusNotFound)
	reader.Do(http.MethodHead, "/api/stacks/acme/shop", "").Is(http.StatusOK)

	orgs := func(c servertest.Client) (names []string) {
		for _, org := range servertest.Decode[struct{ Organizations []struct{ Name string } }](
			c.Get("/api/user")).Organizations {
			names = append(names, org.Name)
		}
		return names
	}
	require.Equal(t, []string{"acme", "organization"}, orgs(reader))
	require.Equal(t, []string{"acme", "granted", "hidden-org", "organization"}, orgs(s.Client))
}

func TestNobodyMintsOrSeesMoreThanTheyHold(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ctx, lead := t.Context(), s.As(s.NewToken("lead", auth.Admin, "acme/shop*/*")).API()
		rule := client.TrustRequest{Issuer: s.URL, Audience: "a", Claims: map[string]string{"sub": "b"}, Role: "reader"}
		mint := func(c *client.Client, name, on string) (errs [4]error) {
			rule.Name, rule.On = name, on
			_, errs[0] = c.CreateToken(ctx, client.TokenRequest{Name: name, Role: "admin", On: on})
			_, errs[1] = c.AddGrant(ctx, client.Grant{Subject: "user:" + name, Role: "reader", On: on})
			_, errs[2] = c.AddTrust(ctx, rule)
			_, errs[3] = c.AddWebhook(ctx, client.WebhookRequest{Name: name, URL: s.URL, On: on})
			return errs
		}
		for _, on := range []string{"*", "*/*/*", "*/shop/*", "acme/*/*", "acme/sho*/*", "acme/*shop/*", "shop/dev",
			net} {
			for _, err := range mint(lead, "wide", on) {
				require.ErrorContains(t, err, "role admin on all of it", on)
			}
		}
		require.Zero(t, mint(lead, "narrow", "acme/shop-*/d*"))
		require.Zero(t, mint(s.API(), "foreign", net))
		require.Zero(t, mint(s.API(), "both", dev))
		s.Grant("token:both", auth.Reader, net)
		s.Grant("trust:both", auth.Reader, net)
		createStack(s.Client, dev)
		createStack(s.Client, net)

		for _, list := range []string{"tokens", "grants", "trust", "webhooks"} {
			body := s.As(s.NewToken("for-"+list, auth.Admin, "acme/shop*/*")).Get(client.Root+"/"+list).
				Is(http.StatusOK, "narrow").Body
			require.NotRegexp(t, "foreign|"+net, body)
		}
		for _, name := range []string{"foreign", "both"} {
			_, err := lead.RevokeToken(ctx, name)
			require.ErrorContains(t, err, "may not revoke")
			_, err = lead.RemoveTrust(ctx, name)
			require.ErrorContains(t, err, "may not remove")
		}
		_, err := lead.RemoveWebhook(ctx, "foreign")
		require.ErrorContains(t, err, "may not")
		_, err = lead.RemoveGrant(ctx, client.Grant{Subject: "user:foreign", Role: "reader", On: net})
		require.ErrorContains(t, err, "may not")
		page, err := lead.Audit(ctx, client.AuditQuery{}, 0)
		require.NoError(t, err)
		require.Len(t, page.Entries, 1)
		require.Equal(t, dev, page.Entries[0].Stack)
	})
}

func TestATokenWithTheNameOfARevokedOneInheritsNothing(t *testing.T) {
	s := newServer(t)
	createStack(s.Client, dev)
	old := s.NewToken("ci", auth.Writer, "*")
	s.Revoke("ci")
	s.As(s.NewToken("ci", auth.Reader, net)).Get(devPath).Fails(http.StatusForbidden)
	s.As(old).Get(devPath).Fails(http.StatusUnauthorized, "revoked")
	s.Post(client.Root+"/grants", `{"subject":"token:absent","role":"admin","on":"*"}`).
		Fails(http.StatusNotFound, "token:absent")
	s.Post(client.Root+"/grants", `{"subject":"token:ci","role":"admin"}`).Fails(http.StatusBadRequest, "which stacks")
}

func TestALockOutlastsItsTokensTimeAndGrants(t *testing.T) {
	for name, lose := range map[string]func(*servertest.Server) (refusal int){
		"expired": func(s *servertest.Server) int {
			s.Clock.Advance(2 * time.Hour)
			return http.StatusUnauthorized
		},
		"ungranted": func(s *servertest.Server) int {
			s.Do(http.MethodDelete, client.Root+"/grants?subject=token:ci&role=maintainer&on=*", "").Is(http.StatusOK)
			return http.StatusForbidden
		},
	} {
		t.Run(name, func(t *testing.T) {
			servertest.Each(t, func(_ *testing.T, s *servertest.Server) {
				token := s.NewToken("ci", auth.Maintainer, "*")
				ci, tf := s.As(token), s.WithPassword(token)
				createStack(ci, dev)
				u := beginOn(ci, dev)
				tf.Do("LOCK", netTF, applyLock).Is(http.StatusOK)
				tf.Do("LOCK", netTF+"-plan", planLock).Is(http.StatusOK)
				refusal := lose(s)

				ci.Post(devPath+"/decrypt", ci.Post(devPath+"/encrypt", `{"plaintext":"AA=="}`).Is(http.StatusOK).Body).
					Is(http.StatusOK)
				tf.Post(netTF+"?ID=1", tfBody).Is(http.StatusOK)
				tf.Get(netTF).Is(http.StatusOK)
				tf.Post(netTF+"-plan?ID=1", tfBody).Fails(refusal)
				tf.Do("LOCK", netTF+"-other", applyLock).Fails(refusal)
				tf.Do(http.MethodDelete, netTF+"?ID=1", "").Fails(refusal)
				ci.Do(http.MethodPatch, devPath+"/tags", "{}").Fails(refusal)

				u.complete(s.Client).Is(http.StatusNoContent)
				ci.Post(devPath+"/encrypt", `{"plaintext":"AA=="}`).Fails(refusal)
				tf.Do("UNLOCK", netTF, applyLock).Is(http.StatusOK)
				tf.Get(netTF).Fails(refusal)
			})
		})
	}
}

func TestARevocationStopsRunningUpdatesOnEveryReplica(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		replica, token := s.Replica(), s.NewToken("ci", auth.Writer, "*")
		createStack(s.Client, dev)
		u, tf := beginOn(replica.As(token), dev), replica.WithPassword(token)
		u.save(replica.Client, `{"version":3,"deployment":{"kept":true}}`).Is(http.StatusNoContent)
		tf.Do("LOCK", netTF, applyLock).Is(http.StatusOK)

		require.ElementsMatch(t, []string{dev, net}, s.Revoke("ci").Locked)
		u.save(replica.Client, emptyState).Fails(http.StatusForbidden, "revoked")
		u.complete(replica.Client).Fails(http.StatusForbidden, "revoked")
		tf.Post(netTF+"?ID=1", tfBody).Fails(http.StatusUnauthorized, "revoked")
		s.Get(devPath+"/export").Is(http.StatusOK, "kept")
	})
}

// midway is a body that does something once the server has let its request in.
type midway struct {
	text string
	do   func()
}

func (m *midway) Read(into []byte) (int, error) {
	m.do()
	return copy(into, m.text), io.EOF
}

func TestAnUploadDoesNotOutliveItsToken(t *testing.T) {
	s := newServer(t)
	createStack(s.Client, dev)
	for path, body := range map[string]string{netTF: tfBody, devPath + "/import": emptyState} {
		token := s.NewToken("ci", auth.Writer, "*")
		c := s.As(token)
		if path == netTF {
			c = s.WithPassword(token)
		}
		c.With("Expect", "100-continue").Stream(http.MethodPost, path, &midway{body, func() {
			s.Revoke("ci")
		}}).Fails(http.StatusUnauthorized, "revoked")
	}
	require.Empty(t, s.History(dev).Versions)
	s.Get(client.Root + "/stacks/" + net).Is(http.StatusNotFound)
}

func TestLastUseIsKept(t *testing.T) {
	s := newServer(t)
	token := s.NewToken("ci", auth.Reader, "*")
	lastUse := func() time.Time {
		return servertest.Decode[client.TokenList](s.Get(client.Root + "/tokens")).Tokens[0].LastUsedAt
	}
	require.Zero(t, lastUse())
	s.Clock.Advance(30 * time.Minute)
	s.As(token).Get("/api/user").Is(http.StatusOK)
	require.WithinDuration(t, time.Now().Add(30*time.Minute), lastUse(), 10*time.Minute)
}
