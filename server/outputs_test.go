package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

// encrypt returns a decrypt request.
func encrypt(s *servertest.Server) string {
	return s.Post(devPath+"/encrypt", `{"plaintext":"Imh1c2gi"}`).Is(http.StatusOK).Body
}

// withSecrets is a state of acme/shop/stack whose secrets are under the key of dev.
func withSecrets(s *servertest.Server, stack, output, input string) string {
	secret := func(request string) string {
		return `{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270",` + strings.TrimPrefix(request,
			"{")
	}
	return fmt.Sprintf(`{"version":3,"deployment":{"secrets_providers":{"type":"service","state":{"url":%q,"owner":"acme","project":"shop","stack":"dev"}},
		"resources":[{"urn":"urn:pulumi:%s::shop::pulumi:pulumi:Stack::shop-%[2]s","type":"pulumi:pulumi:Stack","outputs":{"o":[%s]},"inputs":{"i":%s}}]}}`,
		s.URL, stack, secret(output), secret(input))
}

func TestTheRoleOutputsDecryptsOnlyOutputs(t *testing.T) {
	servertest.Each(t, func(_ *testing.T, s *servertest.Server) {
		createStack(s.Client, dev)
		consumer, reader := s.As(s.NewToken("consumer", auth.Outputs, dev)),
			s.As(s.NewToken("reader", auth.Reader, dev))
		reader.Get(devPath + "/outputs").Is(http.StatusOK)
		output, inner, next := encrypt(s), encrypt(s), encrypt(s)
		s.Post(devPath+"/import", withSecrets(s, "dev", output, inner)).Is(http.StatusOK)
		s.Clock.Advance(10 * time.Minute)

		reader.Get(devPath+"/outputs").Fails(http.StatusForbidden, "hold secrets", "role outputs")
		reader.Post(devPath+"/decrypt", output).Fails(http.StatusForbidden)
		consumer.Get(devPath + "/outputs").Is(http.StatusOK)
		consumer.Post(devPath+"/decrypt", output).Is(http.StatusOK, "Imh1c2gi")
		consumer.Post(devPath+"/decrypt", inner).Fails(http.StatusForbidden)
		both := strings.NewReplacer(`{"ciphertext":`, "", "}", "").Replace(output + "," + inner)
		consumer.Post(devPath+"/batch-decrypt", `{"ciphertexts":[`+both+`]}`).Fails(http.StatusForbidden)

		u := beginOn(s.Client, dev)
		u.save(s.Client, withSecrets(s, "dev", next, inner)).Is(http.StatusNoContent)
		consumer.Post(devPath+"/decrypt", next).Is(http.StatusOK)
		u.complete(s.Client).Is(http.StatusNoContent)
		consumer.Post(devPath+"/decrypt", output).Is(http.StatusOK) // it may have been read just before
		s.Clock.Advance(3 * time.Minute)
		consumer.Post(devPath+"/decrypt", output).Fails(http.StatusForbidden)
	})
}

func TestNamingAnotherStacksKeyOpensNothing(t *testing.T) {
	const mine = "acme/shop/mine"
	s := newServer(t)
	createStack(s.Client, dev)
	createStack(s.Client, mine)
	writer := s.As(s.NewToken("writer", auth.Writer, mine)).With(client.PassphraseHeader, "p")
	for range 2 {
		writer.Post("/api/stacks/"+mine+"/import", withSecrets(s, "mine", encrypt(s), encrypt(s))).Is(http.StatusOK)
	}
	comparison := func(c servertest.Client) client.Comparison {
		return servertest.Decode[client.Comparison](c.Get(stacksAPI + mine + "/diff?from=1"))
	}
	require.Empty(t, comparison(s.Client).Outputs, "the admin may learn that the values are equal")
	require.NotEmpty(t, comparison(writer).Outputs)
	for _, path := range []string{stacksAPI + mine + "/history", "/api/stacks/" + mine + "/outputs"} {
		writer.Get(path).Fails(http.StatusForbidden, "another stack's key")
	}
	s.Grant("token:writer", auth.Planner, dev)
	writer.Get(stacksAPI + mine + "/history").Is(http.StatusOK)
}

func TestAnOldCLIGetsNoStateWhoseOutputsItCouldNotDecrypt(t *testing.T) {
	s := newServer(t)
	createStack(s.Client, dev)
	reader, planner := s.As(s.NewToken("reader", auth.Reader, dev)), s.As(s.NewToken("planner", auth.Planner, dev))
	export := func(by servertest.Client, version string) servertest.Response {
		return by.With("User-Agent", "pulumi-cli/1 ("+version+"; linux)").Get(devPath + "/export")
	}
	export(reader, "v3.259.0").Is(http.StatusOK)
	s.Post(devPath+"/import", withSecrets(s, "dev", encrypt(s), encrypt(s))).Is(http.StatusOK)
	for _, old := range []string{"v3.259.0", "3.99.1-alpha"} {
		export(reader, old).Fails(http.StatusForbidden)
		export(planner, old).Is(http.StatusOK)
	}
	for _, recent := range []string{"v3.260.0", "v4.0.0", ""} {
		export(reader, recent).Is(http.StatusOK)
	}
}

func TestAStackThatLendsItsKeyIsNotPurged(t *testing.T) {
	const mine = "acme/shop/mine"
	s := newServer(t)
	createStack(s.Client, dev)
	createStack(s.Client, mine)
	s.Post("/api/stacks/"+mine+"/import", withSecrets(s, "mine", encrypt(s), encrypt(s))).Is(http.StatusOK)
	s.Do(http.MethodDelete, devPath, "").Is(http.StatusNoContent)
	s.Clock.Advance(time.Hour)
	report, err := s.Store.Upkeep.Collect(t.Context(), upkeep.Operator{},
		upkeep.Collection{Retention: stack.Retention{For: time.Minute}})
	require.NoError(t, err)
	require.Equal(t, []string{dev}, report.KeptStacks)
	s.Post(stacksAPI+dev+"/purge", `{}`).Fails(http.StatusConflict, mine)

	s.Post("/api/stacks/"+mine+"/import", `{"version":3,"deployment":{}}`).Is(http.StatusOK)
	s.Post(stacksAPI+dev+"/purge", `{}`).Is(http.StatusOK)
}

func TestPulumiReadsATerraformStacksOutputsAndNothingElse(t *testing.T) {
	const netPath, signature = "/api/stacks/" + net, `"4dabf18193072939515e22adb298388d"`
	s := newServer(t)
	write := func(serial int, outputs string) {
		s.WithPassword(servertest.Token).Post(netTF,
			fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","outputs":{%s}}`, serial, outputs)).Is(http.StatusOK)
	}
	consumer := s.As(s.NewToken("consumer", auth.Outputs, net))
	s.Post(stacksAPI+net, "").Is(http.StatusOK)
	consumer.Get(netPath + "/outputs").Fails(http.StatusNotFound)

	write(1, `"ids":{"value":[1,null],"type":["list","number"]},"key":{"value":{"a":"b"},"type":["map","string"],"sensitive":true}`)
	consumer.Get(netPath).Is(http.StatusOK)
	require.JSONEq(t,
		`{"outputs":{"ids":[1,null],"key":{`+signature+`:"1b47061264138c4ac30d75fd1eb44270","plaintext":"{\"a\":\"b\"}"}}}`,
		consumer.Get(netPath+"/outputs").Is(http.StatusOK).Body)
	require.Len(t, s.Audit(audit.ReadOutputs), 1)

	for _, c := range []servertest.Client{consumer, s.Client} {
		c.With("User-Agent", "pulumi-cli/1 (v3.259.0; linux)").Get(netPath+"/export").Fails(http.StatusConflict, "3.259")
	}
	s.Get(netPath + "/export").Fails(http.StatusConflict)
	s.Post(netPath+"/begin-update", `{"updateKind":"update"}`).Fails(http.StatusConflict)

	write(2, `"file":{"value":{`+signature+`:"c44067f5952c0a294b673a41bacd8c17","path":"secrets"},"type":["map","string"]}`)
	consumer.Get(netPath + "/outputs").Fails(http.StatusConflict)
}
