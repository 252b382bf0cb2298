package azurekeyvault_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/encryption/azurekeyvault"
	"github.com/statekeep/statekeep/encryption/keytest"
	"github.com/statekeep/statekeep/internal/fault"
)

const keys = "azurekeyvault://team.vault.azure.net/keys/"

// A vault has real RSA keys behind the fake server of Azure's SDK. Key Vault does not run locally.
type vault struct {
	t *testing.T

	mutex    sync.Mutex
	newest   int
	disabled string
	pairs    map[string]*rsa.PrivateKey
}

func newVault(t *testing.T) *vault {
	return &vault{t: t, newest: 1, pairs: map[string]*rsa.PrivateKey{}}
}

// find takes the empty version for the newest, as the service does.
func (v *vault) find(name, version string) (pair *rsa.PrivateKey, id azkeys.ID) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	name, given, _ := strings.Cut(name, "/") // The fake server's pattern can leave both in one part.
	version += given
	if version == "" {
		version = fmt.Sprint("v", v.newest)
	}
	place := name + "/" + version
	if v.pairs[place] == nil {
		made, err := rsa.GenerateKey(rand.Reader, 2048)
		assert.NoError(v.t, err)
		v.pairs[place] = made
	}
	return v.pairs[place], azkeys.ID("https://team.vault.azure.net/keys/" + place)
}

func (v *vault) encrypt(
	_ context.Context, name, version string, request azkeys.KeyOperationParameters, _ *azkeys.EncryptOptions,
) (answer azfake.Responder[azkeys.EncryptResponse], failure azfake.ErrorResponder) {
	pair, id := v.find(name, version)
	ciphertext, err := rsa.EncryptOAEP(sha256.New(), rand.Reader, &pair.PublicKey, request.Value, []byte(*request.Algorithm))
	assert.NoError(v.t, err)
	result := azkeys.KeyOperationResult{KID: &id, Result: ciphertext}
	answer.SetResponse(http.StatusOK, azkeys.EncryptResponse{KeyOperationResult: result}, nil)
	return answer, failure
}

func (v *vault) decrypt(
	_ context.Context, name, version string, request azkeys.KeyOperationParameters, _ *azkeys.DecryptOptions,
) (answer azfake.Responder[azkeys.DecryptResponse], failure azfake.ErrorResponder) {
	pair, id := v.find(name, version)
	plaintext, err := rsa.DecryptOAEP(sha256.New(), nil, pair, request.Value, []byte(*request.Algorithm))
	if err != nil {
		failure.SetResponseError(http.StatusBadRequest, "BadParameter")
		return answer, failure
	}
	result := azkeys.KeyOperationResult{KID: &id, Result: plaintext}
	answer.SetResponse(http.StatusOK, azkeys.DecryptResponse{KeyOperationResult: result}, nil)
	return answer, failure
}

// Do refuses a disabled version by itself, since the fake server's errors have no body.
func (v *vault) Do(request *http.Request) (*http.Response, error) {
	if !strings.Contains(request.URL.Path, "/"+v.disabled+"/decrypt") {
		return fake.NewServerTransport(&fake.Server{Encrypt: v.encrypt, Decrypt: v.decrypt}).Do(request)
	}
	const body = `{"error": {"code": "Forbidden", "message": "Disabled.", "innererror": {"code": "KeyDisabled"}}}`
	return &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (v *vault) open(_ context.Context, url string) (encryption.Provider, error) {
	options := &azkeys.ClientOptions{
		ClientOptions:                        azcore.ClientOptions{Transport: v},
		DisableChallengeResourceVerification: true,
	}
	return azurekeyvault.OpenWith(url, &azfake.TokenCredential{}, options)
}

func TestConformance(t *testing.T) {
	keytest.Run(t, newVault(t).open, keys+"first", keys+"second/v7?algorithm=RSA-OAEP")
}

func TestVersions(t *testing.T) {
	v := newVault(t)
	keytest.RunVersions(t, v.open, keys+"k", keytest.Versions{
		Rotate: func() { v.newest++ }, RetireFirst: func() { v.disabled = "v1" },
	})
}

func TestASlotKeepsItsAlgorithm(t *testing.T) {
	v := newVault(t)
	before, err := v.open(t.Context(), keys+"k?algorithm=RSA-OAEP")
	require.NoError(t, err)
	wrapped, err := before.Wrap(t.Context(), []byte("root"), "label")
	require.NoError(t, err)
	after, err := v.open(t.Context(), keys+"k")
	require.NoError(t, err)
	key, err := after.Unwrap(t.Context(), wrapped, "label")
	require.NoError(t, err)
	require.Equal(t, "root", string(key))
}

func TestBadURLsAreRefused(t *testing.T) {
	for _, url := range []string{
		"azurekeyvault://team/keys/k", keys, keys + "k/v/more", keys + "k?algorithm=RSA1_5", keys + "k?region=r",
		"azurekeyvault://team.vault.azure.net/secrets/k", "azurekeyvault://me:secret@team.vault.azure.net/keys/k",
	} {
		_, err := newVault(t).open(t.Context(), url)
		require.ErrorIs(t, err, fault.Invalid, url)
	}
}
