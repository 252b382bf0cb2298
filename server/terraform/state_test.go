package terraform_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestEveryWriteIsAVersionAndARetryIsNot(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		tf.Post(address, state(1)).Is(http.StatusOK)
		tf.Do("LOCK", address, lock("mine")).Is(http.StatusOK)
		for range 2 {
			tf.Post(address+"?ID=mine", state(2)).Is(http.StatusOK)
		}
		versions := s.History(name).Versions
		require.Len(t, versions, 2)
		require.Equal(t, &client.TerraformWrite{
			Serial: 2, Lineage: "first", Program: "1.15.5", LockID: "mine", Operation: "OperationTypeApply",
			Who: "ci@runner",
		}, versions[0].Terraform)
		require.Equal(t, 2, versions[0].Resources)
		require.Equal(t, state(2), tf.Get(address).Body)
		require.Equal(t, state(1), s.Get(api+"/state?version=1").Body)
		require.Len(t, storetest.BlobKeys(t, s.Store.Blobs, "objects/"), 2)

		tf.Post(address+"?ID=mine", state(1)).Is(http.StatusOK)
		require.Equal(t, state(1), tf.Get(address).Body, "going back on purpose is no retry")
	})
}

func TestAnOvertakenFirstAttemptDoesNotUndoLaterWrites(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		replica := s.Replica().WithPassword(servertest.Token)
		tf.Do("LOCK", address, lock("mine")).Is(http.StatusOK)
		s.Faults.Set(func(string, string) error {
			s.Faults.Set(nil)
			replica.Post(address+"?ID=mine", state(1))
			return replica.Post(address+"?ID=mine", state(2)).Err
		})
		tf.Post(address+"?ID=mine", state(1)).Is(http.StatusOK)
		require.Equal(t, state(2), tf.Get(address).Body)
		require.Len(t, s.History(name).Versions, 2)
	})
}

func TestForcedPushesAreKeptAndFlagged(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		for _, c := range []struct {
			state string
			flags []string
		}{
			{state(5), nil},
			{state(9), nil},
			{state(3), []string{"serial-lowered"}},
			{stateWith(3, "first", "changed"), []string{"serial-repeated"}},
			{stateWith(4, "second", "v"), []string{"lineage-changed"}},
			{stateWith(1, "third", "v"), []string{"lineage-changed", "serial-lowered"}},
		} {
			tf.Post(address, c.state).Is(http.StatusOK)
			require.Equal(t, c.state, tf.Get(address).Body)
			require.Equal(t, c.flags, s.History(name).Versions[0].Flags)
		}
	})
}

func TestOutputsComeWithoutTheResources(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		tf.Get(address + "/outputs").Is(http.StatusNotFound)
		tf.Post(address, state(7)).Is(http.StatusOK)
		outputs := tf.Get(address + "/outputs").Body
		require.JSONEq(t, `{"version":4,"terraform_version":"1.15.5","serial":7,"lineage":"first",
			"outputs":{"out":{"value":"v","type":"string"}}}`,
			string(rawjson.Members([]byte(outputs)).Set("resources", nil).Text()))
		require.NotContains(t, outputs, "private")

		const encrypted = `{"serial":8,"lineage":"first","meta":{"key_provider.pbkdf2.k":"e30="},` +
			`"encrypted_data":"AAAA","encryption_version":"v0"}`
		tf.Post(address, encrypted).Is(http.StatusOK)
		require.Equal(t, encrypted, tf.Get(address).Body)
		require.True(t, s.History(name).Versions[0].Terraform.Encrypted)
		tf.Get(address+"/outputs").Is(http.StatusConflict, "cannot see inside it", "read the whole state")
	})
}

func TestABadUploadLeavesTheLastState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		const minimal = `{"version":4,"serial":1,"lineage":"l"}`
		tf.Post(address, "{}").Fails(http.StatusBadRequest)
		require.Zero(t, s.Count("stacks"))
		tf.With("Content-MD5", "VXaZ0ITmi5uNhBzmzahNVw==").Post(address, minimal).Is(http.StatusOK)

		for body, cause := range map[string]string{
			"":                         "empty",
			"<html>":                   "broken JSON",
			state(2)[:100]:             "ends too early",
			"null":                     "not an object",
			"{}":                       `no "serial"`,
			lock("1"):                  `no "serial"`,
			`{"version":4,"serial":2}`: `no "lineage"`,
			`{"version":3,"serial":2,"lineage":"l","backend":{"type":"http"}}`: "backend's settings",
			`{"serial":2,"lineage":"l","encrypted_data":false}`:                "not text",
			`{"version":4,"serial":2,"lineage":"l","outputs":7}`:               "should be an object",
			`{"serial":2,"lineage":"l"}`:                                       "neither",
			`{"version":4,"serial":"two"}`:                                     "whole number",
			`{"version":3,"deployment":{}}`:                                    "Pulumi state",
		} {
			tf.Post(address, body).Fails(http.StatusBadRequest, cause)
		}
		for _, sum := range []string{"1B2M2Y8AsgTpgAmY7PhCfg==", "not base64"} {
			tf.With("Content-MD5", sum).Post(address, state(2)).Fails(http.StatusBadRequest, "Content-MD5")
		}
		require.Equal(t, http.StatusServiceUnavailable, cutUpload(t, s, state(2)))

		require.Equal(t, minimal, tf.Get(address).Body)
		require.Len(t, s.History(name).Versions, 1)
	})
}

// cutUpload sends a whole state, but one byte less than it announced.
func cutUpload(t *testing.T, s *servertest.Server, state string) (status int) {
	t.Helper()
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	require.NoError(t, err)
	defer connection.Close()
	_, err = fmt.Fprintf(connection, "POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n%s",
		address, servertest.BasicAuth(servertest.Token), len(state)+1, state)
	require.NoError(t, err)
	require.NoError(t, connection.(*net.TCPConn).CloseWrite())
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestSimilarNamesAreSeparateStacks(t *testing.T) {
	each(t, func(t *testing.T, _ *servertest.Server, tf servertest.Client) {
		names := []string{"foo", "foo.bar", "Foo", "lock", "outputs"}
		for i, stack := range names {
			tf.Do("LOCK", "/tf/acme/p/"+stack+"/lock", lock(stack)).Is(http.StatusOK)
			tf.Post("/tf/acme/p/"+stack+"?ID="+stack, state(i)).Is(http.StatusOK)
		}
		for i, stack := range names {
			require.Equal(t, state(i), tf.Get("/tf/acme/p/"+stack).Body)
		}
	})
}
