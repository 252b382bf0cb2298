package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"golang.org/x/oauth2"
	googleauth "golang.org/x/oauth2/google"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/statekeep/statekeep/internal/stall"
)

// google is the [cloud] of Google Cloud Storage.
type google struct {
	handle  *storage.BucketHandle
	objects *blob.Bucket
}

func openGoogle(ctx context.Context, name string, query url.Values) (*blob.Bucket, cloud, error) {
	isAnonymous, err := strconv.ParseBool(cmp.Or(query.Get("anonymous"), "false"))
	if err != nil {
		return nil, nil, errors.New("anonymous must be true or false")
	}
	query.Del("anonymous")
	for parameter := range query { // The library's others replace the transport, or only sign URLs.
		return nil, nil, fmt.Errorf("unknown query parameter %.50q", parameter)
	}
	ctx = context.WithoutCancel(ctx) // The credentials keep their context, to be refreshed with.
	var transport http.RoundTripper = stall.NewTransport()
	if !isAnonymous {
		transport = &oauth2.Transport{Base: transport, Source: tokensOnFirstUse(ctx, transport)}
	}
	// Only the JSON API tells a missing object from a missing bucket.
	options := &gcsblob.Options{ClientOptions: []option.ClientOption{storage.WithJSONReads()}}
	objects, err := gcsblob.OpenBucket(ctx, &gcp.HTTPClient{Client: http.Client{Transport: transport}}, name, options)
	if err != nil {
		return nil, nil, err
	}
	var client *storage.Client
	objects.As(&client)
	backoff := gax.Backoff{Initial: longestPause / 2, Max: longestPause}
	client.SetRetry(storage.WithMaxAttempts(attempts), storage.WithBackoff(backoff))
	return objects, google{handle: client.Bucket(name), objects: objects}, nil
}

// lazyTokens looks for credentials only when a request needs them, which one to an emulator does not.
type lazyTokens func() (oauth2.TokenSource, error)

func tokensOnFirstUse(ctx context.Context, transport http.RoundTripper) lazyTokens {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport})
	return sync.OnceValues(func() (oauth2.TokenSource, error) { return findGoogleTokens(ctx) })
}

func (find lazyTokens) Token() (*oauth2.Token, error) {
	tokens, err := find()
	if err != nil {
		const remedy = "there are no credentials: set GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_CREDENTIALS, " +
			"or give the machine a service account"
		return nil, &refusal{remedy: remedy, cause: err}
	}
	return tokens.Token()
}

// findGoogleTokens looks where Pulumi looks, in the same order.
func findGoogleTokens(ctx context.Context) (oauth2.TokenSource, error) {
	var credentials *googleauth.Credentials
	var err error
	inline, token := os.Getenv("GOOGLE_CREDENTIALS"), os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN")
	switch {
	case inline != "":
		//nolint:staticcheck // The warning is for credentials from a stranger, and these are the operator's.
		credentials, err = googleauth.CredentialsFromJSON(ctx, []byte(inline), storage.ScopeReadWrite)
	case token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: strings.TrimSpace(token)}), nil
	default:
		credentials, err = gcp.DefaultCredentials(ctx)
	}
	if err != nil {
		return nil, err
	}
	return credentials.TokenSource, nil
}

// beforeWrite counts an upload's failures in a row. The SDK ignores its own limit there, and would try for ever.
func (google) beforeWrite(as func(any) bool, _ int64) error {
	failures := 0
	shouldRetry := func(err error) bool {
		if err == nil {
			failures = 0
			return false
		}
		failures++
		return failures < attempts && storage.ShouldRetry(err)
	}
	var object **storage.ObjectHandle
	as(&object)
	*object = (*object).Retryer(storage.WithErrorFunc(shouldRetry))
	return nil
}

func (g google) read(ctx context.Context, key, version string) (io.ReadCloser, error) {
	const variable = "GOOGLE_ENCRYPTION_KEY" // Terraform's gcs backend reads the same one.
	return readUnderCustomerKey(g, variable, func(customerKey []byte) (io.ReadCloser, error) {
		return g.objects.NewReader(ctx, key, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
			var object **storage.ObjectHandle
			as(&object)
			*object = (*object).Key(customerKey)
			if version == "" {
				return nil
			}
			generation, err := strconv.ParseInt(version, 10, 64)
			*object = (*object).Generation(generation)
			return err
		}})
	})
}

func (g google) earlierVersions(ctx context.Context, key string) ([]Version, error) {
	var generations []*storage.ObjectAttrs
	listing := g.handle.Objects(ctx, &storage.Query{Prefix: key, Versions: true})
	for {
		object, err := listing.Next()
		if errors.Is(err, iterator.Done) {
			break
		}
		if err != nil {
			return nil, err
		}
		if object.Name == key && !object.Deleted.IsZero() {
			generations = append(generations, object)
		}
	}
	slices.SortFunc(generations, func(a, b *storage.ObjectAttrs) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Generation, b.Generation))
	})
	var versions []Version
	for _, object := range generations {
		versions = append(versions, Version{ID: strconv.FormatInt(object.Generation, 10), Modified: object.Created})
	}
	return versions, nil
}

func (google) refusalIn(err error) *refusal {
	if denial, isDenied := errors.AsType[*oauth2.RetrieveError](err); isDenied {
		return &refusal{status: denial.Response.StatusCode, remedy: checkCredentials, cause: err}
	}
	said, answered := errors.AsType[*googleapi.Error](err)
	if !answered {
		return nil
	}
	return &refusal{status: said.Code, meaning: meaningInGoogle(said), cause: err}
}

func meaningInGoogle(said *googleapi.Error) meaning {
	switch {
	case said.Code == http.StatusNotFound && strings.Contains(said.Body, "No such object"):
		return noSuchKey
	case said.Code == http.StatusNotFound:
		return perhapsNoSuchKey
	case said.Code == http.StatusPreconditionFailed: // An organization's policy refuses with the same status.
		return perhapsKeyTaken
	default:
		return failed
	}
}
