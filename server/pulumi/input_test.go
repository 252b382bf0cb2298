package pulumi_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func nested(depth int) string {
	const envelope = 2
	return `{"version":3,"deployment":{"deep":` + strings.Repeat("[", depth-envelope) + strings.Repeat("]",
		depth-envelope) + `}}`
}

func TestABadStateIsRefusedWithItsCause(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		s.Post(dev+"/import", nested(1000)).Is(http.StatusOK)
		s.Post(dev+"/import", stateOf("a")).Is(http.StatusOK)
		u := beginWith(s, beginRequest(0, false))

		for body, cause := range map[string]string{
			"":                                "empty",
			stateOf("b")[:40]:                 "ends too early",
			stateOf("b") + stateOf("c"):       "broken JSON",
			`{"version":3,,}`:                 "broken JSON at byte 13",
			`[]`:                              "not an object",
			`null`:                            "not an object",
			`{"version":3}`:                   `no "deployment"`,
			`{"version":4,"serial":1}`:        `no "deployment"`,
			`{"version":3,"deployment":null}`: `no "deployment"`,
			`{"version":3,"deployment":[]}`:   `"/deployment" should be an object`,
			`{"version":5,"deployment":{}}`:   "schema version 5",
			`{"deployment":{}}`:               "schema version 0",
			`{"version":3,"deployment":{"resources":[{"urn":7}]}}`:   `"/deployment/resources/0/urn" should be a string`,
			`{"version":3,"deployment":{"resources":[null]}}`:        "null in place of a resource",
			`{"version":3,"deployment":{"pending_operations":[{}]}}`: "without a resource",
			nested(1001):                  "1000 levels",
			nested(50_000):                "1000 levels",
			servertest.Gzip(stateOf("b")): "Content-Encoding: gzip",
		} {
			s.Post(dev+"/import", body).Fails(http.StatusBadRequest, cause)
			u.checkpoint(body).Fails(http.StatusBadRequest, cause)
		}
		whole := servertest.Gzip(stateOf("b"))
		for _, body := range []string{"", "plain", whole[:len(whole)/2], whole[:len(whole)-1],
			whole[:20] + "xx" + whole[22:]} {
			s.With("Content-Encoding", "gzip").Post(dev+"/import", body).Fails(http.StatusBadRequest, "broken gzip")
		}
		s.With("Content-Encoding", "br").Post(dev+"/import", whole).Fails(http.StatusBadRequest, `"br"`)

		u.complete().Fails(http.StatusBadRequest, "last checkpoint was not saved")
		require.Equal(t, stateOf("a"), s.Get(dev+"/export").Body)
		require.Len(t, s.History(devName).Versions, 3)
	})
}

func TestABadJournalBatchIsRefusedWhole(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		u := beginWith(s, beginRequest(1, false))
		for entry, cause := range map[string]string{
			`{"version":1,"sequenceID":9,"kind":11}`:            "unknown kind 11",
			`{"version":1,"sequenceID":9,"kind":-1}`:            "unknown kind -1",
			`{"version":1,"sequenceID":9}`:                      "no kind",
			`null`:                                              "no kind",
			`{"version":1,"kind":0}`:                            "no sequenceID",
			`{"version":2,"sequenceID":9,"kind":10}`:            "agreed on journal version 1",
			`{"version":1,"sequenceID":9,"kind":10}`:            "needs journal version 2",
			`{"version":1,"sequenceID":9,"kind":5}`:             "no newSnapshot",
			`{"version":1,"sequenceID":9,"kind":6}`:             "no secretsProvider",
			`{"version":1,"sequenceID":9,"kind":8}`:             "extensionRef",
			`{"version":1,"sequenceID":9,"kind":1,"state":"x"}`: "should be an object",
		} {
			u.journal(creating(1, "a"), entry).Fails(http.StatusBadRequest, cause)
		}
		u.Do(http.MethodPatch, u.path()+"/journalentries", stateOf("a")).Fails(http.StatusBadRequest, `no "entries"`)
		require.Zero(t, s.Count("journal_batches"))

		u.journal(creating(1, "a")).Is(http.StatusNoContent)
		u.checkpoint(stateOf("b")).Fails(http.StatusBadRequest, "not both")
		u.events(`7`).Fails(http.StatusBadRequest)
		u.Post(u.path()+"/complete", `{"status":"great"}`).Fails(http.StatusBadRequest, "great")
	})
}

func TestBadNamesAndParametersAreRefused(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		for _, name := range []string{".", "..", "a b", "é", `a\u0000`, `a\n`, "a/b", strings.Repeat("x", 101)} {
			s.Post(project, `{"stackName":"`+name+`"}`).Fails(http.StatusBadRequest, "invalid stack name")
			s.Post(dev+"/rename", `{"newProject":"`+name+`"}`).Fails(http.StatusBadRequest, "invalid project name")
		}
		for _, name := range []string{".", "..", "%2e%2e", "a%2Fb", "%00", "%ff"} {
			s.Get(project+"/"+name+"/export").Fails(http.StatusBadRequest, "invalid stack name")
			s.Post("/api/stacks/"+name+"/shop", `{"stackName":"x"}`).Fails(http.StatusBadRequest, "invalid org name")
			s.Get("/api/user/stacks?project="+name).Fails(http.StatusBadRequest, "invalid project name")
		}
		s.Post(project, `{}`).Fails(http.StatusBadRequest, "invalid stack name")
		s.Post(project, `{"stackName":"x","teams":["a"]}`).Fails(http.StatusBadRequest, "no teams")
		s.Post(project, `{"stackName":"x","createManagedEnvironment":true}`).
			Fails(http.StatusBadRequest, "remote stack config")
		s.Post(project, `{"stackName":"x","config":{}}`).Fails(http.StatusBadRequest, "remote stack config")
		s.Do(http.MethodPatch, dev+"/tags", `{"a b":""}`).Fails(http.StatusBadRequest, "invalid tag name")
		s.Do(http.MethodPatch, dev+"/tags", `{"a":"`+strings.Repeat("x", 257)+`"}`).Fails(http.StatusBadRequest, "256")
		s.Post(dev+"/update", `{"config":{"nonamespace":{}}}`).Fails(http.StatusBadRequest, "namespace:name")
		s.Post(dev+"/begin-update", `{"updateKind":"rename"}`).Fails(http.StatusBadRequest, "unknown kind")
		s.Post(dev+"/encrypt", `{"plaintext":"not base64"}`).Fails(http.StatusBadRequest, "base64")
		s.Post(dev+"/encrypt", `{"plaintxt":"eA=="}`).Fails(http.StatusBadRequest, `no "plaintext"`)
		s.Post(dev+"/update", `{"config":{"a:b":{"string":"{x","object":true}}}`).
			Fails(http.StatusBadRequest, "not JSON")
		s.Get(dev+"/export/0").Fails(http.StatusBadRequest, "count from 1")
		s.Get(dev+"/export/1").Fails(http.StatusNotFound, "no version 1")
		s.Get(dev+"/updates?pageSize=-1").Fails(http.StatusBadRequest, "pageSize")
		s.Get(dev+"/updates?pageSize=2147483647&page=2147483647").Is(http.StatusOK, `"updates":[]`)
		s.Get(dev + "/update/%00").Fails(http.StatusNotFound)
		s.Get(dev + "/nothing").Fails(http.StatusNotFound)
		s.Do(http.MethodPut, dev, "").Fails(http.StatusMethodNotAllowed)
		require.Equal(t, []int{1, 0}, []int{s.Count("stacks"), s.Count("updates")})
	})
}

func TestTheSizeLimitCountsAfterDecompression(t *testing.T) {
	const limit = 1 << 20
	s := servertest.New(t, storetest.SQLite(t), func(s *servertest.Server) { s.Config.MaxStateSize = limit })
	createStack(s, "dev")
	atLimit := stateOf("a") + strings.Repeat(" ", limit-len(stateOf("a")))
	zipped := s.With("Content-Encoding", "gzip")
	s.Post(dev+"/import", atLimit).Is(http.StatusOK)
	zipped.Post(dev+"/import", servertest.Gzip(atLimit)).Is(http.StatusOK)

	for _, refused := range []servertest.Response{
		s.With("Expect", "100-continue").Post(dev+"/import", atLimit+" "),
		s.Stream(http.MethodPost, dev+"/import", io.MultiReader(strings.NewReader(atLimit+" "))), // with no length
		zipped.Post(dev+"/import", servertest.Gzip(atLimit+" ")),
		// claims one byte
		zipped.Post(dev+"/import", strings.Repeat(servertest.Gzip(atLimit), 100)+servertest.Gzip(" ")),
	} {
		refused.Fails(http.StatusRequestEntityTooLarge, "1.0 MiB", "--max-state-size")
	}
	require.Len(t, s.History(devName).Versions, 2)
}

func TestAwkwardValuesComeBackUnchangedByEveryRoute(t *testing.T) {
	awkward := `"outputs":{"n":9223372036854775807,"f":1.10e+400,"nul":"a\u0000b","lone":"\ud800","\udfff":"<&>",` +
		`"big":"` + strings.Repeat("0123456789", 500_000) + `"},"fromTheFuture":{"z":1,"a":[1.0]}`
	res := `{"urn":"urn:pulumi:dev::shop::t:m:T::a","type":"t:m:T","aliases":["urn:pulumi:dev::shop::t:m:T::old"],` +
		awkward + `}`
	state := `{"version":3,"newInEnvelope":1,"deployment":{"newInBody":2,"resources":[` + res + `]}}`

	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		intact := func(path string, times int) {
			t.Helper()
			exported := s.Get(path+"/export").Is(http.StatusOK, `"newInEnvelope":1`, `"newInBody":2`).Body
			require.Equal(t, times, strings.Count(exported, awkward))
		}
		createStack(s, "dev")
		s.Post(dev+"/import", state).Is(http.StatusOK)
		require.True(t, state == s.Get(dev+"/export").Body)

		u := beginWith(s, beginRequest(0, false))
		u.checkpoint(`{"isInvalid":false,` + state[1:]).Is(http.StatusNoContent)
		u.complete().Is(http.StatusNoContent)
		require.True(t, state == s.Get(dev+"/export").Body)

		u = begin(s)
		u.journal(`{"version":1,"kind":1,"sequenceID":1,"operationID":1,"deleteOld":0,"state":` + res + `}`).
			Is(http.StatusNoContent)
		u.complete().Is(http.StatusNoContent)
		intact(dev, 2)

		s.Post(dev+"/rename", `{"newName":"prod"}`).Is(http.StatusNoContent)
		intact(project+"/prod", 2)
	})
}

func TestAClientsRequestIsNeverTranscoded(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	createStack(s, "dev")
	clean := stateOf("a")
	utf16 := strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, body := range []string{"\xef\xbb\xbf" + clean, "\xff\xfe" + utf16, utf16} {
		s.Post(dev+"/import", body).Is(http.StatusBadRequest)
		s.With("Content-Encoding", "gzip").Post(dev+"/import", servertest.Gzip(body)).Is(http.StatusBadRequest)
	}
	require.Empty(t, s.History(devName).Versions)
}

func TestAnUnsoundOrForeignStateIsStoredAndFlagged(t *testing.T) {
	for state, flag := range map[string]string{
		stateOf("twice", "twice"):                           "integrity",
		strings.ReplaceAll(stateOf("a"), ":dev:", ":prod:"): "foreign-urns",
	} {
		s := servertest.New(t, storetest.SQLite(t))
		createStack(s, "dev")
		s.Post(dev+"/import", state).Is(http.StatusOK)
		require.Equal(t, state, s.Get(dev+"/export").Body)
		require.Equal(t, []string{flag}, s.History(devName).Versions[0].Flags)
	}
}
