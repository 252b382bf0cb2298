package identity_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
)

// A verifier is a server with its own clock, and the issuer that it trusts.
type verifier struct {
	*identitytest.Issuer
	t       *testing.T
	issuers identity.Issuers
	ahead   time.Duration
}

func newVerifier(t *testing.T) *verifier {
	v := &verifier{t: t}
	v.Issuer = identitytest.New(t, func() time.Duration { return v.ahead })
	return v
}

func (v *verifier) verify(token string) error {
	_, err := v.issuers.Verify(v.t.Context(), v.URL, token, time.Now().Add(v.ahead))
	return err
}

func TestKnownKeysOutliveAnOutageForADay(t *testing.T) {
	v := newVerifier(t)
	require.NoError(t, v.verify(v.Token(nil)))
	v.FailAll(true)
	v.ahead = 23 * time.Hour
	require.NoError(t, v.verify(v.Token(nil)))
	v.ahead = 25 * time.Hour
	require.ErrorIs(t, v.verify(v.Token(nil)), fault.Unavailable)
	v.FailAll(false)
	require.NoError(t, v.verify(v.Token(nil)))
}

func TestAKeyThatWasWithdrawnDuringAnOutageEndsWithTheOutage(t *testing.T) {
	v := newVerifier(t)
	withdrawn := v.Token(identitytest.Claims{"exp": time.Now().Add(time.Hour).Unix()})
	require.NoError(t, v.verify(withdrawn))
	v.FailAll(true)
	v.RollKeys(false)
	v.ahead = 10 * time.Minute
	require.NoError(t, v.verify(withdrawn))
	require.ErrorIs(t, v.verify(v.Token(nil)), fault.Unavailable, "a key that cannot be looked up is no forgery")
	v.FailAll(false)
	require.ErrorIs(t, v.verify(withdrawn), fault.Unauthenticated)
}

func TestUnknownKeysCannotMakeUsFetchForEachRequest(t *testing.T) {
	for _, isDown := range []bool{false, true} {
		v, stranger := newVerifier(t), newVerifier(t)
		require.NoError(t, v.verify(v.Token(nil)))
		v.FailAll(isDown)
		for range 100 {
			stranger.RollKeys(false)
			require.Error(t, v.verify(stranger.Token(identitytest.Claims{"iss": v.URL})))
		}
		require.LessOrEqual(t, v.Fetches(), 12, "two requests for each fetch of the ration")
		require.NoError(t, v.verify(v.Token(nil)))

		v.FailAll(false)
		v.RollKeys(true)
		require.ErrorIs(t, v.verify(v.Token(nil)), fault.Unavailable, "a key that was not looked up is no forgery")
		v.ahead = 11 * time.Second
		require.NoError(t, v.verify(v.Token(nil)), "a new key is taken up after a few seconds even so")
	}
}
