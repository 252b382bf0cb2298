package access_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

var (
	shop = stack.Name{Org: "acme", Project: "shop", Stack: "dev"}
	net  = stack.Name{Org: "acme", Project: "net", Stack: "dev"}
)

// visit takes a browser to the provider and back.
func visit(t *testing.T, s *servertest.Server, issuer *identitytest.Issuer, person identitytest.Claims) access.SignOn {
	t.Helper()
	signOn := access.SignOn{Client: issuer.Client(), Callback: s.URL + "/back"}
	address, attempt, err := s.Store.Access.BeginSignOn(t.Context(), signOn.Client, signOn.Callback, identity.AsProviderLikes)
	require.NoError(t, err)
	issuer.SignInAs(person)
	back, err := url.Parse(servertest.NewClient(t, address).Get("").Is(http.StatusFound).Header.Get("Location"))
	require.NoError(t, err)
	signOn.Attempt, signOn.Answer = attempt, back.Query()
	return signOn
}

func resume(t *testing.T, s *servertest.Server, session access.Minted, err error) auth.Caller {
	t.Helper()
	require.NoError(t, err)
	caller, err := s.Store.Access.AuthenticateSession(t.Context(), session.Secret, audit.Actor{})
	require.NoError(t, err)
	return caller
}

func TestAPersonHasTheirOwnGrantsAndThoseOfTheirLatestGroups(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		issuer, replica := identitytest.New(t, s.Clock.Offset), s.Replica()
		s.Grant("user:ANA@example.com", auth.Reader, shop.String())
		s.Grant("group:network team", auth.Writer, net.String())
		signOn := func(groups ...string) auth.Caller {
			session, err := replica.Store.Access.FinishSignOn(t.Context(),
				visit(t, s, issuer, identitytest.Claims{"email": "Ana@example.com", "groups": groups}), audit.Actor{})
			return resume(t, s, session, err)
		}
		ana := signOn("network team", "a\x00")
		require.Equal(t, []bool{true, false, true},
			[]bool{ana.Can(audit.ReadState, shop), ana.Can(audit.WriteState, shop), ana.Can(audit.WriteState, net)})
		require.Equal(t, "ana@example.com", s.Audit(audit.SignIn)[0].User)

		_, err := s.Store.Access.CreateOwnToken(t.Context(), ana, access.OwnToken{Note: "laptop", Lifetime: 31 * 24 * time.Hour})
		require.ErrorIs(t, err, fault.Invalid)
		laptop, err := s.Store.Access.CreateOwnToken(t.Context(), ana, access.OwnToken{Note: "laptop", Lifetime: 48 * time.Hour})
		require.NoError(t, err)
		require.NoError(t, s.Store.Access.SignOut(t.Context(), ana))
		s.Clock.Advance(24 * time.Hour)
		s.WithPassword(laptop.Secret).Get("/tf/" + net.String()).Is(http.StatusNotFound)
		signOn()
		s.WithPassword(laptop.Secret).Get("/tf/" + net.String()).Is(http.StatusForbidden)

		s.NewToken("others", auth.Reader, shop.String())
		own, err := s.As(laptop.Secret).API().Tokens(t.Context())
		require.NoError(t, err)
		require.Len(t, own.Tokens, 2)
		_, err = s.As(laptop.Secret).API().RevokeToken(t.Context(), "others")
		require.ErrorContains(t, err, "may not revoke")
	})
}

func TestASignOnThatIsNotThisBrowsersOrNobodysFails(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	issuer, ana := identitytest.New(t, s.Clock.Offset), identitytest.Claims{"email": "ana@example.com"}
	fails := func(signOn access.SignOn, reason string) {
		_, err := s.Store.Access.FinishSignOn(t.Context(), signOn, audit.Actor{})
		require.ErrorIs(t, err, fault.Unauthenticated, reason)
		require.Contains(t, s.Audit(audit.FailSignIn)[0].Detail, reason)
	}
	for reason, spoil := range map[string]func(*access.SignOn){
		"not started in this": func(o *access.SignOn) { o.Answer.Set("state", "other") },
		"took too long":       func(o *access.SignOn) { o.Answer.Del("state"); o.Attempt.State = "" },
		"invalid_grant":       func(o *access.SignOn) { o.Attempt.Verifier += "x" },
		"another sign-in":     func(o *access.SignOn) { o.Attempt.Nonce += "x" },
		"access_denied":       func(o *access.SignOn) { o.Answer.Set("error", "access_denied") },
	} {
		signOn := visit(t, s, issuer, ana)
		spoil(&signOn)
		fails(signOn, reason)
	}
	for reason, person := range map[string]identitytest.Claims{
		"no claim":       {},
		"not verified":   {"email": "ana@example.com", "email_verified": false},
		"has not":        {"email": "ana@example.com", "xms_edov": "0"},
		"another client": {"email": "ana@example.com", "aud": "other"},
		`"Admin"`:        {"email": "Admin"},
		`"token:ci"`:     {"email": "token:ci"},
	} {
		fails(visit(t, s, issuer, person), reason)
	}
	require.Zero(t, s.Count("tokens"))
}

func TestWhatIsMadeWithATokenEndsWithIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ctx, service := t.Context(), s.Store.Access
		chain := func(token string) (own, session access.Minted) {
			first, err := service.SignIn(ctx, token, nil, audit.Actor{})
			own, err = service.CreateOwnToken(ctx, resume(t, s, first, err), access.OwnToken{Note: "laptop", Lifetime: 48 * time.Hour})
			require.NoError(t, err)
			session, err = service.SignIn(ctx, own.Secret, nil, audit.Actor{})
			resume(t, s, session, err)
			s.As(session.Secret).Get("/api/user").Fails(http.StatusUnauthorized, "not a token")
			return own, session
		}
		ended := func(by *access.Service, own, session access.Minted) {
			_, err := by.Authenticate(ctx, own.Secret, audit.Actor{})
			require.ErrorIs(t, err, fault.Unauthenticated)
			_, err = by.AuthenticateSession(ctx, session.Secret, audit.Actor{})
			require.ErrorIs(t, err, fault.Unauthenticated)
		}
		own, session := chain(s.NewToken("ci", auth.Reader, "*"))
		require.WithinDuration(t, time.Now().Add(time.Hour), own.ExpiresAt, 10*time.Minute)
		s.WithPassword(own.Secret).Post("/tf/a/b/c", "{}").Is(http.StatusForbidden)
		require.Len(t, s.Revoke("ci").Tokens, 4)
		ended(service, own, session)

		own, session = chain(servertest.Token)
		ended(access.New(s.Store.Catalog, s.Store.Ledger, s.Store.Webhooks, s.Store.Committer, "another"), own, session)
		ended(access.New(s.Store.Catalog, s.Store.Ledger, s.Store.Webhooks, s.Store.Committer, ""), own, session)
	})
}

func TestAnActionThatNoRoleHasIsRefusedToAll(t *testing.T) {
	require.False(t, auth.Operator(audit.Actor{}).Can("stack.new-idea", shop))
	require.False(t, auth.Caller{}.Can(audit.FindStack, shop))
}

// overage is what Entra says of someone who is in more than 200 groups.
var overage = identitytest.Claims{
	"email":          "ana@example.com",
	"_claim_names":   identitytest.Claims{"groups": "src1"},
	"_claim_sources": identitytest.Claims{"src1": identitytest.Claims{"endpoint": "http://127.0.0.1:1/getMemberObjects"}},
}

func TestClaimsComeFromTheTokenAndTheUserInfoTogether(t *testing.T) {
	type claims = identitytest.Claims
	const ana = "ana@example.com"
	network := []string{"network"}
	s := servertest.New(t, storetest.SQLite(t))
	issuer := identitytest.New(t, s.Clock.Offset)
	s.Grant("group:network", auth.Writer, net.String())
	for name, c := range map[string]struct {
		token, userInfo claims
		// refusal is empty where Ana gets in, with her group's rights.
		refusal fault.Kind
	}{
		"all in the user info":    {claims{}, claims{"email": ana, "email_verified": true, "groups": network}, ""},
		"groups in the user info": {claims{"email": ana}, claims{"groups": network}, ""},
		"a null":                  {claims{"email": ana}, claims{"email_verified": nil, "groups": network}, ""},
		"listed after all":        {overage, claims{"groups": network}, ""},
		"an empty address":        {claims{"email": "", "groups": network}, claims{"email": ana}, ""},
		"the token comes first":   {claims{"email": ana, "groups": network}, claims{"email": "b@example.com", "groups": nil}, ""},
		"nothing to ask for":      {claims{"email": ana, "email_verified": true, "groups": network}, claims{"error": "down"}, ""},
		"unverified at Okta":      {claims{"email": ana, "groups": network}, claims{"email_verified": false}, fault.Unauthenticated},
		"the two disagree":        {claims{"email_verified": true}, claims{"email": ana, "email_verified": false}, fault.Unauthenticated},
		"someone else's":          {claims{"email": ana}, claims{"sub": "b", "groups": network}, fault.Unauthenticated},
		"groups unknown":          {claims{"email": ana, "email_verified": true}, claims{"error": "down"}, fault.Unavailable},
		"verification unknown":    {claims{"email": ana, "groups": network}, claims{"error": "down"}, fault.Unavailable},
		"Entra's overage":         {overage, claims{"error": "down"}, fault.Unauthenticated},
		"Entra's short overage":   {claims{"email": ana, "hasgroups": true}, nil, fault.Unauthenticated},
		"overage in user info":    {claims{"email": ana}, overage, fault.Unauthenticated},
	} {
		issuer.SetUserInfo(c.userInfo)
		session, err := s.Store.Access.FinishSignOn(t.Context(), visit(t, s, issuer, c.token), audit.Actor{})
		if c.refusal != "" {
			require.ErrorIs(t, err, c.refusal, name)
			continue
		}
		caller := resume(t, s, session, err)
		require.Equal(t, ana, caller.User, name)
		require.True(t, caller.Can(audit.WriteState, net), name)
	}
}

func TestAnOverageMattersOnlyWhereGroupsDo(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	issuer := identitytest.New(t, s.Clock.Offset)
	_, err := s.Store.Access.FinishSignOn(t.Context(), visit(t, s, issuer, overage), audit.Actor{})
	require.Contains(t, fault.Message(err), "assigned to the application", "the remedy")

	signOn := visit(t, s, issuer, overage)
	signOn.Client.GroupsClaim = ""
	session, err := s.Store.Access.FinishSignOn(t.Context(), signOn, audit.Actor{})
	resume(t, s, session, err)
}

func TestAProviderWithoutUserInfoNeedsTheSetting(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	issuer := identitytest.New(t, s.Clock.Offset)
	issuer.SetUserInfo(identitytest.Claims{"error": "never"})
	signOn := visit(t, s, issuer, identitytest.Claims{"email": "ana@example.com"})
	signOn.Client.NoUserInfo = true
	session, err := s.Store.Access.FinishSignOn(t.Context(), signOn, audit.Actor{})
	require.Equal(t, "ana@example.com", resume(t, s, session, err).User)
}
