package awskms_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/encryption/awskms"
	"github.com/statekeep/statekeep/internal/storetest"
)

const keyARN = "arn:aws:kms:eu-west-1:111122223333:key/1234"

type request struct {
	KeyID   string            `json:"KeyId"`
	Context map[string]string `json:"EncryptionContext"`
	region  string
}

// fakeKMS fails its first calls with the given codes. The test module runs moto, which enforces none of this.
func fakeKMS(t *testing.T, failures ...string) (endpoint string, requests <-chan request) {
	t.Helper()
	storetest.UseCloudEnvironment(t)
	seen := make(chan request, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received := request{region: r.Header.Get("Authorization")}
		_ = json.NewDecoder(r.Body).Decode(&received)
		if seen <- received; len(seen) <= len(failures) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"__type":%q}`, failures[len(seen)-1])
			return
		}
		fmt.Fprintf(w, `{"KeyId":%q,"CiphertextBlob":"AAAA","Plaintext":"a2V5"}`, keyARN)
	}))
	t.Cleanup(server.Close)
	return "endpoint=" + server.URL, seen
}

func TestDecryptNamesTheKeyThatEncryptedAndNotItsAlias(t *testing.T) {
	endpoint, requests := fakeKMS(t)
	provider, err := awskms.Open(t.Context(), "awskms://alias/statekeep?awssdk=v2&context_team=platform&"+endpoint)
	require.NoError(t, err)
	wrapped, err := provider.Wrap(t.Context(), []byte("key"), "label")
	require.NoError(t, err)
	_, err = provider.Unwrap(t.Context(), wrapped, "label")
	require.NoError(t, err)

	encrypt, decrypt := <-requests, <-requests
	require.Equal(t, []string{"alias/statekeep", keyARN}, []string{encrypt.KeyID, decrypt.KeyID})
	require.Equal(t, map[string]string{"team": "platform", "statekeep": "label"}, decrypt.Context)
}

func TestThrottlingIsRetriedAndADisabledKeyIsNot(t *testing.T) {
	endpoint, requests := fakeKMS(t, "ThrottlingException", "DisabledException")
	provider, err := awskms.Open(t.Context(), "awskms:///"+keyARN+"?"+endpoint)
	require.NoError(t, err)
	_, err = provider.Wrap(t.Context(), []byte("key"), "label")
	require.ErrorContains(t, err, "DisabledException")
	require.Len(t, requests, 2)
	require.Contains(t, (<-requests).region, "/eu-west-1/kms/", "the region comes from the ARN")
}

func TestBadURLsAreExplained(t *testing.T) {
	storetest.UseCloudEnvironment(t)
	for url, want := range map[string]string{"awskms://": "looks like", "awskms://k?regoin=x": `"regoin"`,
		"awskms://k": "no AWS region"} {
		_, err := awskms.Open(t.Context(), url)
		require.ErrorContains(t, err, want)
	}
}

func TestAMultiRegionKeyOpensInTheRegionOfTheURL(t *testing.T) {
	endpoint, requests := fakeKMS(t)
	provider, err := awskms.Open(t.Context(), "awskms://alias/statekeep?region=eu-north-1&"+endpoint)
	require.NoError(t, err)
	for wrapper, want := range map[string]string{keyARN: keyARN,
		"arn:aws:kms:eu-west-1:1:key/mrk-1": "arn:aws:kms:eu-north-1:1:key/mrk-1"} {
		_, err = provider.Unwrap(t.Context(), []byte(wrapper+"\nx"), "label")
		require.NoError(t, err)
		require.Equal(t, want, (<-requests).KeyID)
	}
}

func TestAKeyThatIsGoneIsNamed(t *testing.T) {
	for code, isGone := range map[string]bool{
		"DisabledException": true, "KMSInvalidStateException": true, "NotFoundException": true,
		"AccessDeniedException": false,
	} {
		endpoint, _ := fakeKMS(t, code)
		provider, err := awskms.Open(t.Context(), "awskms://alias/statekeep?region=eu-west-1&"+endpoint)
		require.NoError(t, err)
		_, err = provider.Unwrap(t.Context(), []byte(keyARN+"\nx"), "label")
		require.Error(t, err)
		require.Equal(t, isGone, errors.Is(err, encryption.ErrVersionGone), code)
		require.Equal(t, isGone, strings.Contains(err.Error(), keyARN), code)
	}
}

func TestAKeyInAnotherRegionIsNotGone(t *testing.T) {
	endpoint, _ := fakeKMS(t, "NotFoundException")
	provider, err := awskms.Open(t.Context(), "awskms://alias/statekeep?region=us-east-1&"+endpoint)
	require.NoError(t, err)
	_, err = provider.Unwrap(t.Context(), []byte(keyARN+"\nx"), "label")
	require.Error(t, err)
	require.NotErrorIs(t, err, encryption.ErrVersionGone)
}
