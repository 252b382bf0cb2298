package s3_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/s3"
	"github.com/statekeep/statekeep/internal/awsurl"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/storetest"
)

func TestTheURLsThatPulumiUsersType(t *testing.T) {
	for url, want := range map[string]s3.Address{
		"s3://b": {Bucket: "b"},
		"s3://b?ssetype=aes256&fips=true&dualstack=true&accelerate=true&hostname_immutable=true": {
			Bucket: "b", PathStyle: true, Accelerate: true, Encryption: "AES256",
			Settings: awsurl.Settings{FIPS: true, DualStack: true},
		},
		"s3://b/a/path/?region=r&awssdk=v2&profile=p": {Bucket: "b", Prefix: "a/path/",
			Settings: awsurl.Settings{Region: "r", Profile: "p"}},
		"s3://b?endpoint=minio:9000&disableSSL=true&s3ForcePathStyle=true": {
			Bucket: "b", PathStyle: true, Settings: awsurl.Settings{Endpoint: "http://minio:9000"},
		},
		"s3://b?endpoint=minio:9000&request_checksum_calculation=when_required": {Bucket: "b",
			Settings: awsurl.Settings{Endpoint: "https://minio:9000"}},
		"s3://b/y?endpoint=https://h&disable_https=true&use_path_style=1&prefix=x/&ssetype=aws:kms&kmskeyid=k": {
			Bucket: "b", Prefix: "x/y/", PathStyle: true, Encryption: "aws:kms", EncryptionKey: "k",
			Settings: awsurl.Settings{Endpoint: "https://h"},
		},
	} {
		got, err := s3.Parse(url)
		require.NoError(t, err, url)
		require.Equal(t, want, got, url)
	}
	for url, want := range map[string]string{
		"s3://": "looks like", "s3://minio:9000/b": "endpoint=HOST:PORT", "s3://key:hunter2@b": "takes no credentials",
		"s3://b?endpiont=h": `"endpiont"`, "s3://b?disableSSL=yes": "true or false",
	} {
		_, err := s3.Parse(url)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// The test module runs the conformance suite on real servers. These are the ways in which others differ.
func fake(t *testing.T, handler http.HandlerFunc) *s3.Store {
	t.Helper()
	storetest.UseAWSEnvironment(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	store, err := s3.New(t.Context(),
		s3.Address{Bucket: "b", PathStyle: true, Settings: awsurl.Settings{Endpoint: server.URL}})
	require.NoError(t, err)
	return store
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func TestNoServerIsMadeToOverwrite(t *testing.T) {
	for _, conditions := range []string{"honored", "ignored", "refused"} {
		var objects sync.Map
		bucket := fake(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			conditional := r.Header.Get("If-None-Match") != ""
			switch stored, found := objects.Load(r.URL.Path); {
			case r.Header.Get("X-Amz-Checksum-Crc32")+r.Header.Get("X-Amz-Trailer") != "", conditional &&
				conditions == "refused":
				refuse(w, http.StatusNotImplemented, "NotImplemented")
			case conditional && found && conditions == "honored":
				refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
			case r.Method == http.MethodPut && r.Header.Get("Content-MD5") != "":
				objects.Store(r.URL.Path, string(body))
			case found:
				fmt.Fprint(w, stored) //nolint:gosec // no browser asks
			default:
				refuse(w, http.StatusNotFound, "NoSuchKey")
			}
		})
		var store blobstore.Store = bucket
		if err := blobstore.ProveCreateOnly(t.Context(), bucket); conditions == "honored" {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, blobstore.ErrNotCreateOnly, conditions)
			store = blobstore.LookingFirst(bucket.Unconditional())
		}
		require.NoError(t, store.Put(t.Context(), "k", strings.NewReader("first")))
		require.ErrorIs(t, store.Put(t.Context(), "k", strings.NewReader("second")), blobstore.ErrExists, conditions)
		require.Equal(t, "first", string(storetest.ReadBlob(t, store, "k")), conditions)
	}
}

func TestOnlyAMissingKeyIsMissing(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"no bucket": func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusNotFound, "NoSuchBucket")
		},
		"a proxy's 404": http.NotFound,
		"no access": func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusForbidden, "AccessDenied")
		},
		"a cut answer": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") },
	} {
		_, err := blobstore.Read(t.Context(), fake(t, handler), "k")
		require.ErrorIs(t, err, fault.Unavailable, name)
	}
}

func TestOnlyAnOutageIsWorthWaitingFor(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	for status, want := range map[int]fault.Kind{
		http.StatusServiceUnavailable: fault.Transient, http.StatusBadGateway: fault.Transient,
		http.StatusTooManyRequests: fault.Transient, http.StatusForbidden: fault.Unavailable,
		http.StatusBadRequest: fault.Unavailable, http.StatusInsufficientStorage: fault.Unavailable,
	} {
		store := fake(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, status, "Any") })
		_, err := blobstore.Read(t.Context(), store, "k")
		require.Equal(t, want, fault.KindOf(err), status)
	}
	_, err := blobstore.Read(t.Context(), fake(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "k")
	require.Equal(t, fault.Transient, fault.KindOf(err))
}

func TestTheUsualMistakesGetAHint(t *testing.T) {
	refusing := func(status int, code string) *s3.Store {
		return fake(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, status, code) })
	}
	plain := httptest.NewServer(nil)
	defer plain.Close()
	at := func(endpoint string) *s3.Store {
		store, err := s3.New(t.Context(),
			s3.Address{Bucket: "b", PathStyle: true, Settings: awsurl.Settings{Endpoint: endpoint}})
		require.NoError(t, err)
		return store
	}
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	stores := map[string]*s3.Store{"create it": refusing(http.StatusNotFound, "NoSuchBucket"),
		"check the credentials": refusing(http.StatusForbidden, "AccessDenied")}
	stores["disableSSL=true"] = at("https://" + plain.Listener.Addr().String())
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	stores["AWS_ACCESS_KEY_ID"] = at(plain.URL)
	for hint, store := range stores {
		_, err := blobstore.Read(t.Context(), store, "k")
		require.Contains(t, fault.Message(err), hint, "%v", err)
	}
}
