package agekey_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption/agekey"
	"github.com/statekeep/statekeep/encryption/keytest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
)

func TestConformance(t *testing.T) {
	first, _ := storetest.NewAgeKey(t)
	second, _ := storetest.NewAgeKey(t)
	keytest.Run(t, store.OpenKey, first, second)
}

func TestAnIdentityReadsAsPeopleSaveItAndIsNeverQuoted(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	secret, path := identity.String(), filepath.Join(t.TempDir(), "identity")
	open := func(text string) (*agekey.Provider, error) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return agekey.OpenIdentity(path)
	}
	for _, text := range []string{secret, "\xef\xbb\xbf# note\r\n\r\n  " + secret + " \r\n",
		"\xff\xfe" + strings.Join(strings.Split(secret, ""), "\x00") + "\x00"} {
		provider, err := open(text)
		require.NoError(t, err)
		require.Equal(t, "age://"+identity.Recipient().String(), provider.URL())
	}

	_, cut := open(secret[:len(secret)-1])
	_, misplaced := store.Open(t.Context(), store.Location{Data: t.TempDir(), Key: "age://" + secret},
		store.Options{Create: true})
	for _, err := range []error{cut, misplaced} {
		require.Error(t, err)
		require.NotContains(t, err.Error(), secret[20:40])
	}
}

func TestARecipientAloneCannotMakeAStore(t *testing.T) {
	location := storetest.SQLite(t)
	_, location.Key = storetest.NewAgeKey(t)
	_, err := store.Open(t.Context(), location, store.Options{Create: true})
	require.ErrorContains(t, err, "age:///IDENTITY-FILE")
}
