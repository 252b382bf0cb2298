package api_test

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func zstdOf(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

func TestAFileReadsHoweverItWasSaved(t *testing.T) {
	s := newServer(t)
	for path, clean := range map[string]string{devAPI: pulumiState(resources(thing("é𝄞", "1"))),
		netAPI: terraformState("l", 1, "é𝄞")} {
		windows := strings.ReplaceAll(clean, ",", ",\r\n") + "\r\n"
		little, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
		big, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		for _, unmarked := range []string{little[2:], big[2:]} {
			s.Post(path+"/state", unmarked).Is(http.StatusBadRequest)
		}
		marked := "\xef\xbb\xbf" + clean
		for _, saved := range []string{marked, windows, little, big, servertest.Gzip(little), zstdOf(clean)} {
			s.Post(path+"/state", saved).Is(http.StatusOK)
			require.Equal(t, clean, strings.ReplaceAll(s.Get(path+"/state").Body, "\r\n", ""))
		}
	}
}

func TestADIYCheckpointStandsInForAnExport(t *testing.T) {
	s := newServer(t)
	body := `{` + passphrase + `,` + resources(thing("a", "1", holding(`"ciphertext":"v1:x:y"`), `"taint":true`)) + `}`
	s.Post(devAPI+"/state", `{"version":4,"features":["taint"],"checkpoint":{"stack":"organization/shop/dev","latest":`+
		body+`}}`).Is(http.StatusOK)
	require.Equal(t, `{"version":4,"features":["taint"],"deployment":`+body+`}`, s.Get(devAPI+"/state").Body)
	s.Post(devAPI+"/state", `{"stack":"dev","latest":{}}`).Is(http.StatusOK)
	require.Equal(t, `{"version":1,"deployment":{}}`, s.Get(devAPI+"/state").Body)
}

func TestAWrongFileIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	s := withDev(servertest.New(t, storetest.SQLite(t), func(s *servertest.Server) { s.Config.MaxStateSize = 1 << 16 }))
	good, terraform := pulumiState(resources(thing("a", "1"))), terraformState("l", 1)
	write(s, resources(thing("kept", "0")))
	apply(s, terraform)
	secret := func(provider string, members ...string) string {
		all := make([]string, len(members))
		for i, member := range members {
			all[i] = thing(strconv.Itoa(i), "1", holding(member))
		}
		return pulumiState(provider, resources(all...))
	}
	for _, c := range []struct{ path, file, cause string }{
		{devAPI, "", "empty"},
		{devAPI, good[:len(good)/2], "ends too early"},
		{devAPI, good + good, "broken JSON"},
		{devAPI, servertest.Gzip(good)[:40], "broken gzip"},
		{devAPI, zstdOf(good)[:40], "broken zstd"},
		{devAPI, terraform, "this is a Terraform state"},
		{devAPI, `{"version":3,"checkpoint":{"stack":"dev"}}`, "never had a state"},
		{devAPI, strings.ReplaceAll(good, ":dev:", ":prod:"), `another stack's state: "urn:pulumi:prod::shop::t::a"`},
		{devAPI, strings.ReplaceAll(pulumiState(`"pending_operations":[{"resource":`+thing("a", "")+`}]`), ":shop:",
			":blog:"), "another stack's state"},
		{devAPI, secret(service(s.URL), `"ciphertext":"AAAA"`), "encrypted by another server, or for another stack"},
		{devAPI, secret(service("https://elsewhere.test"), `"ciphertext":"AAAA"`), "--show-secrets"},
		{devAPI, secret(passphrase, `"plaintext":"1"`, `"ciphertext":"v1:x:y"`), "mixes"},
		{devAPI, secret(passphrase, `"plaintext":{}`), `"plaintext"`},
		{netAPI, good, "this is a Pulumi state"},
		{netAPI, `{"version":3,"checkpoint":{}}`, "this is a Pulumi state"},
		{netAPI, terraform[:30], "ends too early"},
		{netAPI + "-typo", "{", "ends too early"},
	} {
		s.Post(c.path+"/state", c.file).Fails(http.StatusBadRequest, c.cause)
	}
	for _, bomb := range []string{servertest.Gzip(strings.Repeat(" ", 1<<20)), zstdOf(strings.Repeat(" ", 1<<20))} {
		s.Post(devAPI+"/state", bomb).Fails(http.StatusRequestEntityTooLarge, "--max-state-size")
	}
	s.Post(devAPI+"-typo/state", good).Fails(http.StatusNotFound, "pulumi stack init")
	lock(s)
	s.Post(netAPI+"/state", terraform).Fails(http.StatusConflict, "is locked")

	list := servertest.Decode[client.StackList](s.Get(client.Root + "/stacks"))
	require.Len(t, list.Stacks, 2)
	require.Equal(t, 2, list.Stacks[0].Version+list.Stacks[1].Version)
}

func TestSecretsInAFileEndUpUnderTheStacksKey(t *testing.T) {
	s := newServer(t)
	for _, file := range []string{
		pulumiState(passphrase, resources(thing("a", "1", holding(`"plaintext":"\"hush\""`)))),
		pulumiState(service("https://elsewhere.test"),
			`"pending_operations":[{"resource":`+thing("a", "", holding(`"plain\u0074ext":"\"hush\""`))+`}]`),
		pulumiState(service("http://former-host.test"), resources(thing("a", "1", holding(encrypted(s))))),
	} {
		imported := servertest.Decode[client.Committed](s.Post(devAPI+"/state", file))
		require.NotContains(t, imported.Version.Flags, "foreign-secrets")
		state := s.Get(devAPI+"/state").Is(http.StatusOK, service(s.URL)).Body
		require.NotContains(t, state, "hush")
		s.Post(devPulumi+"/decrypt", "{"+regexp.MustCompile(`"ciphertext":"[^"]*"`).FindString(state)+"}").
			Is(http.StatusOK, base64.StdEncoding.EncodeToString([]byte(`"hush"`)))
	}
}

func TestAnImportKeepsPendingOperations(t *testing.T) {
	s := newServer(t)
	write(s, `"pending_operations":[{"type":"creating","resource":`+thing("underway", "")+`}]`)
	s.Post(devAPI+"/state", pulumiState(resources(thing("a", "1")))).Is(http.StatusOK)
	require.Contains(t, s.Get(devAPI+"/state").Body, urn+"underway")
}
