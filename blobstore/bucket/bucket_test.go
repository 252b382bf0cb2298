package bucket_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/storetest"
)

// The test module runs the conformance suite on the clouds' stand-ins. These are the answers that those never give.

// A dialect is how one cloud is reached, and how it words its answers.
type dialect struct {
	// url has HOST for the server.
	url    string
	refuse func(w http.ResponseWriter, status int, code string)
	// noKey and noBucket are codes for refuse.
	noKey, noBucket string
}

var (
	s3 = dialect{
		url: "s3://b?endpoint=http://HOST", noKey: "NoSuchKey", noBucket: "NoSuchBucket",
		refuse: func(w http.ResponseWriter, status int, code string) {
			w.WriteHeader(status)
			fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
		},
	}
	google = dialect{
		url: "gs://b", noKey: "No such object: b/k", noBucket: "The specified bucket does not exist.",
		refuse: func(w http.ResponseWriter, status int, code string) { http.Error(w, code, status) },
	}
	azure = dialect{
		url: "azblob://b?localemu=true&protocol=http&domain=HOST", noKey: "BlobNotFound", noBucket: "ContainerNotFound",
		refuse: func(w http.ResponseWriter, status int, code string) {
			w.Header().Set("X-Ms-Error-Code", code)
			w.WriteHeader(status)
		},
	}
)

func eachCloud(t *testing.T, test func(*testing.T, dialect)) {
	t.Helper()
	for name, d := range map[string]dialect{"s3": s3, "gs": google, "azblob": azure} {
		t.Run(name, func(t *testing.T) { test(t, d) })
	}
}

// fake returns a store on a server that answers with handler. env goes on top of the usual environment.
func (d dialect) fake(t *testing.T, handler http.HandlerFunc, env ...string) *bucket.Store {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	storetest.UseCloudEnvironment(t, append(env, "STORAGE_EMULATOR_HOST="+host)...)
	store, err := bucket.Open(t.Context(), strings.Replace(d.url, "HOST", host, 1))
	require.NoError(t, err)
	return store
}

func (d dialect) refusing(t *testing.T, status int, code string) *bucket.Store {
	t.Helper()
	return d.fake(t, func(w http.ResponseWriter, _ *http.Request) { d.refuse(w, status, code) })
}

func read(t *testing.T, store blobstore.Store) error {
	t.Helper()
	_, err := blobstore.Read(t.Context(), store, "k")
	return err
}

func TestOnlyAMissingKeyIsMissing(t *testing.T) {
	eachCloud(t, func(t *testing.T, d dialect) {
		require.ErrorIs(t, read(t, d.refusing(t, http.StatusNotFound, d.noKey)), fault.Missing)
		welcomePage := func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/k") {
				http.NotFound(w, r)
				return
			}
			fmt.Fprint(w, "<html><body>It works</body></html>")
		}
		for name, store := range map[string]*bucket.Store{
			"no bucket":          d.refusing(t, http.StatusNotFound, d.noBucket),
			"no access":          d.refusing(t, http.StatusForbidden, "AccessDenied"),
			"a proxy's 404":      d.fake(t, http.NotFound),
			"another web server": d.fake(t, welcomePage),
		} {
			require.ErrorIs(t, read(t, store), fault.Unavailable, name)
		}
		require.ErrorIs(t, d.refusing(t, http.StatusNotFound, d.noBucket).Delete(t.Context(), "k"), fault.Unavailable)
	})
}

func TestADownloadThatBreaksOffIsAnOutage(t *testing.T) {
	eachCloud(t, func(t *testing.T, d dialect) {
		store := d.fake(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") != "" {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
			w.Header().Set("Content-Length", "10")
			fmt.Fprint(w, "half")
		})
		require.ErrorIs(t, read(t, store), fault.Transient)
	})
}

func TestOnlyAnOutageIsWorthWaitingFor(t *testing.T) {
	eachCloud(t, func(t *testing.T, d dialect) {
		for status, want := range map[int]fault.Kind{
			http.StatusServiceUnavailable: fault.Transient, http.StatusTooManyRequests: fault.Transient,
			http.StatusForbidden: fault.Unavailable, http.StatusBadRequest: fault.Unavailable,
			http.StatusInsufficientStorage: fault.Unavailable,
		} {
			store := d.refusing(t, status, "Any")
			require.Equal(t, want, fault.KindOf(read(t, store)), status)
			require.Equal(t, want, fault.KindOf(store.Put(t.Context(), "k", strings.NewReader("x"))), status)
		}
		silent := d.fake(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		require.Equal(t, fault.Transient, fault.KindOf(read(t, silent)))
		_, err := blobstore.Keys(t.Context(), silent, "")
		require.Equal(t, fault.Transient, fault.KindOf(err))
	})
}

func TestTheUsualMistakesGetAHint(t *testing.T) {
	eachCloud(t, func(t *testing.T, d dialect) {
		require.Contains(t, fault.Message(read(t, d.refusing(t, http.StatusNotFound, d.noBucket))), "create it")
		require.Contains(t, fault.Message(read(t, d.refusing(t, http.StatusForbidden, "Any"))), "check the credentials")
	})
	overTLS := s3
	overTLS.url = "s3://b?endpoint=HOST"
	require.Contains(t, fault.Message(read(t, overTLS.fake(t, nil))), "endpoint=http://")
}

func TestMissingCredentialsAreNoOutage(t *testing.T) {
	for variable, c := range map[string]struct{ url, unset string }{
		"AWS_ACCESS_KEY_ID":              {"s3://b?endpoint=http://127.0.0.1:1", "AWS_ACCESS_KEY_ID="},
		"GOOGLE_APPLICATION_CREDENTIALS": {"gs://b", "STORAGE_EMULATOR_HOST="},
		"AZURE_STORAGE_KEY":              {"azblob://b", "AZURE_STORAGE_KEY="},
	} {
		storetest.UseCloudEnvironment(t, c.unset)
		store, err := bucket.Open(t.Context(), c.url)
		require.NoError(t, err)
		err = read(t, store)
		require.Equal(t, fault.Unavailable, fault.KindOf(err), "%v", err)
		require.Contains(t, fault.Message(err), variable)
	}
}

func TestNoServerIsMadeToOverwrite(t *testing.T) {
	for _, conditions := range []string{"honored", "ignored", "refused"} {
		var objects sync.Map
		remote := s3.fake(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			conditional := r.Header.Get("If-None-Match") != ""
			hasSDKsChecksum := r.Header.Get("X-Amz-Checksum-Crc32")+r.Header.Get("X-Amz-Trailer") != ""
			switch stored, found := objects.Load(r.URL.Path); {
			case hasSDKsChecksum, conditional && conditions == "refused":
				s3.refuse(w, http.StatusNotImplemented, "NotImplemented")
			case conditional && found && conditions == "honored":
				s3.refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
			case r.Method == http.MethodPut && r.Header.Get("Content-MD5") != "":
				objects.Store(r.URL.Path, string(body))
			case found:
				fmt.Fprint(w, stored) //nolint:gosec // no browser asks
			default:
				s3.refuse(w, http.StatusNotFound, "NoSuchKey")
			}
		})
		var store blobstore.Store = remote
		if err := blobstore.ProveCreateOnly(t.Context(), remote); conditions == "honored" {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, blobstore.ErrNotCreateOnly, conditions)
			store = blobstore.LookingFirst(remote.Unconditional())
		}
		require.NoError(t, store.Put(t.Context(), "k", strings.NewReader("first")))
		require.ErrorIs(t, store.Put(t.Context(), "k", strings.NewReader("second")), blobstore.ErrExists, conditions)
		require.Equal(t, "first", string(storetest.ReadBlob(t, store, "k")), conditions)
	}
}

func TestTheProofHoldsOnAServerThatTakesOneWriteASecond(t *testing.T) {
	var mutex sync.Mutex
	var lastWrite time.Time
	store := s3.fake(t, func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		switch {
		case r.Method == http.MethodHead:
		case time.Since(lastWrite) < time.Second:
			s3.refuse(w, http.StatusTooManyRequests, "TooManyRequests")
		case r.Method == http.MethodPut && !lastWrite.IsZero():
			lastWrite = time.Now()
			s3.refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
		default:
			lastWrite = time.Now()
		}
	})
	require.NoError(t, blobstore.ProveCreateOnly(t.Context(), store))
}

// Older Ceph, and Amazon itself, answer so where the right to list is limited to a prefix.
func TestA403ForAKeyThatIsNotListedIsMissing(t *testing.T) {
	store := s3.fake(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("list-type") {
			s3.refuse(w, http.StatusForbidden, "AccessDenied")
			return
		}
		fmt.Fprint(w, `<ListBucketResult><Contents><Key>kept</Key><LastModified>2026-01-01T00:00:00Z</LastModified>
			</Contents></ListBucketResult>`)
	})
	require.ErrorIs(t, read(t, store), fault.Missing)
	require.NoError(t, store.Delete(t.Context(), "k"))
	_, err := store.Open(t.Context(), "kept")
	require.ErrorIs(t, err, fault.Unavailable)
}

func TestAnInterruptedUploadLeavesNoParts(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	aborted := make(chan struct{}, 1)
	store := s3.fake(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>")
		case http.MethodPut:
			interrupt()
		case http.MethodDelete:
			aborted <- struct{}{}
		default:
			s3.refuse(w, http.StatusNotFound, "NoSuchKey")
		}
	})
	require.Error(t, store.Put(ctx, "k", strings.NewReader(strings.Repeat("x", 17<<20))))
	require.Len(t, aborted, 1)
}

// Callers take ErrExists for success, so a refusal with the same status must not pass for it.
func TestAPolicysRefusalIsNotAnObjectThatExists(t *testing.T) {
	underPolicy := google.fake(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, "{}")
			return
		}
		google.refuse(w, http.StatusPreconditionFailed, "Request violates constraint")
	})
	for _, store := range []*bucket.Store{underPolicy, azure.refusing(t, http.StatusConflict, "ContainerBeingDeleted")} {
		require.ErrorIs(t, blobstore.Ensure(t.Context(), store, "k", []byte("x")), fault.Unavailable)
	}
}

func TestNoErrorShowsAnAzureSignature(t *testing.T) {
	for _, handler := range []http.HandlerFunc{http.NotFound, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }} {
		err := read(t, azure.fake(t, handler, "AZURE_STORAGE_KEY=", "AZURE_STORAGE_SAS_TOKEN=sv=1&sig=hunter2"))
		require.ErrorIs(t, err, fault.Unavailable)
		require.NotContains(t, err.Error(), "hunter2")
	}
	for _, broken := range []string{
		"AZURE_STORAGE_SAS_TOKEN=sv=1\n&sig=hunter2",
		"AZURE_STORAGE_CONNECTION_STRING=BlobEndpoint=https://a.example;SharedAccessSignature=sv=1\n&sig=hunter2",
	} {
		storetest.UseCloudEnvironment(t, "AZURE_STORAGE_KEY=", broken)
		_, err := bucket.Open(t.Context(), "azblob://b")
		require.ErrorIs(t, err, fault.Invalid)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestASignatureAsPeopleSaveItIsSentClean(t *testing.T) {
	store := azure.fake(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, url.Values{"sv": {"1"}, "sig": {"s"}}, r.URL.Query())
		azure.refuse(w, http.StatusNotFound, azure.noKey)
	}, "AZURE_STORAGE_KEY=", "AZURE_STORAGE_SAS_TOKEN=?sv=1&sig=s\r\n")
	require.ErrorIs(t, read(t, store), fault.Missing)
}

// azureListing answers as an account with versioning and a hierarchical namespace would. Azurite has neither.
func azureListing(w http.ResponseWriter, r *http.Request) {
	const properties = `<Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified><Content-Length>0</Content-Length>`
	item := func(name, identity, more string) string {
		return fmt.Sprintf("<Blob><Name>%s</Name>%s<Properties>%s%s</Properties></Blob>", name, identity, properties, more)
	}
	query := r.URL.Query()
	items := item("folder", "", "<ResourceType>directory</ResourceType>") + item("folder/k", "", "<ResourceType>file</ResourceType>")
	switch {
	case query.Get("comp") != "list":
		fmt.Fprint(w, "at "+query.Get("versionid")+query.Get("snapshot")) //nolint:gosec // no browser asks
		return
	case strings.Contains(query.Get("include"), "versions"):
		items = item("k", "<Snapshot>2026-01-02T00:00:00.0Z</Snapshot>", "") +
			item("k", "<VersionId>2026-01-01T00:00:00.0Z</VersionId>", "") +
			item("k", "<VersionId>2026-01-03T00:00:00.0Z</VersionId>", "") +
			item("k", "<VersionId>2026-01-04T00:00:00.0Z</VersionId><IsCurrentVersion>true</IsCurrentVersion>", "") +
			item("k2", "<VersionId>2026-01-01T00:00:00.0Z</VersionId>", "")
	}
	fmt.Fprintf(w, "<EnumerationResults><Blobs>%s</Blobs></EnumerationResults>", items)
}

func TestAzuresVersionsAndFolders(t *testing.T) {
	store := azure.fake(t, azureListing)
	require.Equal(t, []string{"folder/k"}, storetest.BlobKeys(t, store, ""))

	versions, err := store.EarlierVersions(t.Context(), "k")
	require.NoError(t, err)
	var contents []string
	for _, version := range versions {
		object, err := store.OpenVersion(t.Context(), "k", version.ID)
		require.NoError(t, err)
		content, err := io.ReadAll(object)
		require.NoError(t, err)
		require.NoError(t, object.Close())
		contents = append(contents, string(content))
	}
	require.Equal(t, []string{"at 2026-01-01T00:00:00.0Z", "at 2026-01-02T00:00:00.0Z", "at 2026-01-03T00:00:00.0Z"}, contents)
}

func TestAnObjectUnderAKeyOfGooglesCustomer(t *testing.T) {
	const key = "a2tra2tra2tra2tra2tra2tra2tra2tra2tra2tra2s="
	sealed := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Goog-Encryption-Key") != key {
			google.refuse(w, http.StatusBadRequest, "The target object is encrypted by a customer-supplied encryption key.")
		}
	}
	err := read(t, google.fake(t, sealed))
	require.True(t, bucket.IsRefusal(err))
	require.Contains(t, fault.Message(err), "GOOGLE_ENCRYPTION_KEY")
	require.NoError(t, read(t, google.fake(t, sealed, "GOOGLE_ENCRYPTION_KEY="+key)))
}
