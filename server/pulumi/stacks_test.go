package pulumi_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestCapabilitiesLeaveOutDeltaCheckpoints(t *testing.T) {
	require.JSONEq(t, `{"capabilities":[
		{"capability":"batch-encrypt","version":1},
		{"capability":"deployment-schema-version","version":1,"configuration":{"version":4}},
		{"capability":"stack-outputs","version":1},
		{"capability":"begin-update","version":1}]}`, servertest.New(t, storetest.SQLite(t)).Get("/api/capabilities").Body)
}

func TestANewStack(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Get(dev).Fails(http.StatusNotFound)
		s.Do(http.MethodHead, project, "").Is(http.StatusNotFound)
		createStack(s, "dev")
		s.Do(http.MethodHead, project, "").Is(http.StatusOK)
		s.Post(project, `{"stackName":"dev"}`).Fails(http.StatusConflict, "already exists")

		require.JSONEq(t, `{"version":3,"deployment":{}}`, s.Get(dev+"/export").Body)
		require.JSONEq(t, `{}`, s.Get(dev+"/outputs").Body)
		require.JSONEq(t, `{"updates":[]}`, s.Get(dev+"/updates").Body)
		s.Get(dev).Is(http.StatusOK, `"activeUpdate":""`, `"version":0`)
		require.Len(t, storetest.BlobKeys(t, s.Store.Blobs, "objects/"), 1, "the refused create left nothing")

		require.Contains(t, s.Post("/api/stacks/admin/shop", `{"stackName":"dev"}`).Header.Get("X-Pulumi-Warning"),
			"org set-default")

		initial := `{"version":3,"deployment":{"secrets_providers":{"type":"passphrase","state":{"salt":"v1:x"}}}}`
		s.Post(project, `{"stackName":"salted","state":`+initial+`}`).Is(http.StatusOK)
		require.Equal(t, initial, s.Get(project+"/salted/export").Body)
	})
}

func listed(s *servertest.Server, query string) (names []string, pages int) {
	for token := ""; ; {
		page := servertest.Decode[struct {
			Stacks            []struct{ StackName string }
			ContinuationToken *string
		}](s.Get("/api/user/stacks?" + query + "&continuationToken=" + url.QueryEscape(token)))
		for _, stack := range page.Stacks {
			names = append(names, stack.StackName)
		}
		if pages++; page.ContinuationToken == nil {
			return names, pages
		}
		token = *page.ContinuationToken
	}
}

func TestListingPagesAndFilters(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		var all []string
		for i := range 501 {
			all = append(all, fmt.Sprint("s", i))
			createStack(s, all[i])
		}
		s.Post("/api/stacks/acme/other", `{"stackName":"tagged","tags":{"team":"a\u0000b","gone":"soon"}}`).
			Is(http.StatusOK)
		s.WithPassword(servertest.Token).Do("LOCK", "/tf/organization/shop/terraform", `{"ID":"1"}`).Is(http.StatusOK)

		names, pages := listed(s, "project=shop")
		require.ElementsMatch(t, all, names)
		require.Equal(t, 2, pages)

		s.Do(http.MethodPatch, "/api/stacks/acme/other/tagged/tags", `{"team":"a\u0000b"}`).Is(http.StatusNoContent)
		for query, want := range map[string][]string{
			"organization=acme": {"tagged"}, "tagName=team": {"tagged"}, "tagName=team&tagValue=a%00b": {"tagged"},
			"tagName=team&tagValue=x": nil, "tagName=gone": nil,
		} {
			names, _ := listed(s, query)
			require.Equal(t, want, names, query)
		}
		s.Get("/api/user").Is(http.StatusOK, `"githubLogin":"acme"`, `"githubLogin":"organization"`)
	})
}

func TestHistoryPagesWithARunningUpdateFirst(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		for range 4 {
			s.Post(dev+"/import", stateOf("a")).Is(http.StatusOK)
		}
		s.Get("/api/user/stacks").Is(http.StatusOK, `"lastUpdate":1`)
		begin(s)
		s.Get("/api/user/stacks").Is(http.StatusOK, `"lastUpdate":0`)
		for query, want := range map[string]string{
			"":                  "[{5 in-progress} {4 succeeded} {3 succeeded} {2 succeeded} {1 succeeded}]",
			"pageSize=1&page=1": "[{5 in-progress}]",
			"pageSize=2&page=2": "[{3 succeeded} {2 succeeded}]",
			"pageSize=2&page=3": "[{1 succeeded}]",
			"pageSize=2&page=4": "[]",
		} {
			page := servertest.Decode[struct {
				Updates []struct {
					Version int
					Result  string
				}
			}](s.Get(dev + "/updates?" + query))
			require.Equal(t, want, fmt.Sprint(page.Updates), query)
		}
	})
}

func TestConfigIsCarriedOverEditsAndNeverMadeUp(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		s.Post(dev+"/import", stateOf("a")).Is(http.StatusOK)
		s.Get(dev + "/updates/latest").Fails(http.StatusNotFound)

		beginWith(s, `{"updateKind":"update","program":{"config":{"shop:size":{"string":"large"}},
			"metadata":{"environment":{"stack.environments":"[]","git.head":"abc"}}}}`).complete().Is(http.StatusNoContent)
		s.Post(dev+"/import", stateOf("b")).Is(http.StatusOK)
		s.Post(dev+"/rename", `{"newName":"prod"}`).Is(http.StatusNoContent)
		latest := s.Get(project+"/prod/updates/latest").
			Is(http.StatusOK, `"kind":"rename"`, `"large"`, "stack.environments")
		require.NotContains(t, latest.Body, "git.head")
	})
}

func withService(url, stack string) string {
	return fmt.Sprintf(`{"version":3,"deployment":{"secrets_providers":{"type":"service","state":`+
		`{"url":%q,"owner":"organization","project":"shop","stack":%q,"insecure":true}}}}`, url, stack)
}

func TestTheSecretsServiceFollowsTheHostAndTheName(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t), func(s *servertest.Server) {
		s.Config.PublicURL = "https://public.test/state/"
	})
	createStack(s, "dev")
	createStack(s, "keeper")
	proxied := s.With("Host", "proxied.test")
	proxied.Post(dev+"/import", withService("https://proxied.test/prefix", "dev")).Is(http.StatusOK)

	for host, want := range map[string]string{
		"proxied.test":    "https://proxied.test/prefix", // only the state knows the scheme and prefix
		"public.test":     "https://public.test/state",
		"PUBLIC.test:443": "https://public.test/state",
		"restored.test:1": "http://restored.test:1",
	} {
		require.Equal(t, withService(want, "dev"), s.With("Host", host).Get(dev+"/export").Body, host)
		s.With("Host", host).Get(dev+"/outputs").Is(http.StatusOK, `"url":"`+want+`"`)
	}

	s.Post(dev+"/import", withService(s.URL, "keeper")).Is(http.StatusOK)
	s.Post(dev+"/import", withService("https://elsewhere.test", "dev")).Is(http.StatusOK)
	require.Equal(t, []string{"secrets-provider-changed", "foreign-secrets"}, s.History(devName).Versions[0].Flags)
	s.Post(project+"/keeper/rename", `{"newName":"renamed"}`).Is(http.StatusNoContent)
	s.Post(dev+"/rename", `{"newName":"prod"}`).Is(http.StatusNoContent)
	for version, want := range map[string]string{
		"1": withService(s.URL, "prod"), "2": withService(s.URL, "renamed"),
		"4": withService("https://elsewhere.test", "dev"),
	} {
		require.Equal(t, want, s.Get(project+"/prod/export/"+version).Body, version)
	}
}

func TestARenameToATakenNameChangesNothing(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		createStack(s, "prod")
		s.Post(dev+"/rename", `{"newName":"prod"}`).Fails(http.StatusConflict, "already exists")
		s.Post(dev+"/rename", `{}`).Fails(http.StatusBadRequest, "already called")
		require.Empty(t, s.History(devName).Versions)
	})
}

func TestDeleteFreesTheNameAndKeepsHistoryAndKeys(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		s.Post(dev+"/import", stateOf("a")).Is(http.StatusOK)
		sealed, first := s.Post(dev+"/encrypt", `{"plaintext":"/wA="}`).Is(http.StatusOK).Body,
			s.History(devName).Stack.ID

		require.JSONEq(t, `{"code":400,"message":"Bad Request: Stack still contains resources."}`,
			s.Do(http.MethodDelete, dev, "").Body)
		s.Do(http.MethodDelete, dev+"?force=true", "").Is(http.StatusNoContent)
		s.Get(dev).Fails(http.StatusNotFound)
		createStack(s, "dev")
		require.Empty(t, contents(s.Get(dev+"/export")))
		s.Post(dev+"/decrypt", sealed).Fails(http.StatusBadRequest, "deleted one of the same name")

		s.Post(devAPI+"/undelete", `{}`).Fails(http.StatusConflict, "--as")
		s.Do(http.MethodDelete, dev, "").Is(http.StatusNoContent)
		s.Post(devAPI+"/undelete", `{}`).Fails(http.StatusConflict, "--id", first)
		s.Post(devAPI+"/undelete", `{"id":"`+first+`","as":"shop/old"}`).Is(http.StatusOK)
		s.Get(project+"/old/export").Is(http.StatusOK, "urn:pulumi:old::shop::t:m:T::a")
		require.JSONEq(t, `{"plaintext":"/wA="}`, s.Post(project+"/old/decrypt", sealed).Body)
	})
}

func TestABatchDecryptsWholeOrNotAtAll(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	createStack(s, "dev")
	sealed := servertest.Decode[struct{ Ciphertexts []string }](s.Post(dev+"/batch-encrypt",
		`{"plaintexts":["","/w=="]}`)).Ciphertexts

	require.JSONEq(t, fmt.Sprintf(`{"plaintexts":{%q:"",%q:"/w=="}}`, sealed[0], sealed[1]),
		s.Post(dev+"/batch-decrypt", fmt.Sprintf(`{"ciphertexts":[%q,%q,%[1]q]}`, sealed[0], sealed[1])).Body)
	s.Post(dev+"/batch-decrypt", fmt.Sprintf(`{"ciphertexts":[%q,"AAAA"]}`,
		sealed[0])).Fails(http.StatusBadRequest, "secret 2 of 2")
}

func TestConfigSecretsAreNotCarriedToAnotherProvider(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLite(t))
	createStack(s, "dev")
	exporttest.Begin(s.Client, devName, "a").Complete().Is(http.StatusNoContent)
	s.Post(dev+"/import", s.Get(dev+"/export").Body).Is(http.StatusOK)
	s.Get(dev+"/updates/latest").Is(http.StatusOK, "shop:password")
	s.Post(dev+"/import", `{"version":3,"deployment":{"secrets_providers":{"type":"passphrase"}}}`).Is(http.StatusOK)
	s.Get(dev + "/updates/latest").Is(http.StatusNotFound)
}
