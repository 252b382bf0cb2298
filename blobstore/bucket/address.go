package bucket

import (
	"context"
	"net/url"
	"os"
	"strings"

	"gocloud.dev/blob"

	"github.com/statekeep/statekeep/internal/fault"
)

// Schemes names the kinds of URL, for messages.
const Schemes = "s3://, gs:// or azblob://"

// An opener reads the query of its cloud's URL. It does not contact the server.
type opener func(ctx context.Context, name string, query url.Values) (*blob.Bucket, cloud, error)

var openers = map[string]opener{"s3": openS3, "gs": openGoogle, "azblob": openAzure}

// IsURL reports whether text has the scheme of a bucket.
func IsURL(text string) bool {
	scheme, _, isURL := strings.Cut(text, "://")
	return isURL && openers[scheme] != nil
}

// An Address is a place in a bucket, and how to reach it.
type Address struct {
	scheme, name, rawQuery string
	// prefix starts every key. pulumiPrefix is the same, but for a parameter "prefix" that names no folder.
	prefix, pulumiPrefix string
}

// Parse reads SCHEME://BUCKET[/PATH][?…]. The parameter "prefix" names a folder, which comes before the path.
func Parse(text string) (Address, error) {
	parsed, err := url.Parse(text)
	if err != nil || !IsURL(text) || parsed.Host == "" || parsed.Port() != "" {
		return Address{}, fault.Invalid.Errorf("a bucket's URL looks like gs://BUCKET/PATH, azblob://CONTAINER/PATH " +
			"or s3://BUCKET/PATH?region=R, with endpoint=HOST:PORT for another server than Amazon's")
	}
	if parsed.User != nil {
		return Address{}, fault.Invalid.Errorf("a bucket's URL takes no credentials: they come from the environment")
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return Address{}, fault.Invalid.Errorf("the query cannot be read: %v", err)
	}
	prefix := query.Get("prefix")
	query.Del("prefix")
	return Address{
		scheme: parsed.Scheme, name: parsed.Host, rawQuery: query.Encode(),
		prefix:       asFolder(prefix) + asFolder(parsed.Path),
		pulumiPrefix: prefix + asFolder(parsed.Path),
	}, nil
}

func asFolder(path string) string {
	if name := strings.Trim(path, "/"); name != "" {
		return name + "/"
	}
	return ""
}

// AsPulumiReadsIt returns the address with a parameter "prefix" taken letter for letter, so that with "team-" the key
// ".pulumi" is "team-.pulumi".
func (a Address) AsPulumiReadsIt() Address {
	a.prefix = a.pulumiPrefix
	return a
}

// IsGoogle reports whether the bucket is in Google Cloud Storage.
func (a Address) IsGoogle() bool { return a.scheme == "gs" }

// String says where the place is, without how to reach it.
func (a Address) String() string {
	return strings.TrimSuffix(a.scheme+"://"+a.name+"/"+a.prefix, "/")
}

// Open returns the store at the address. It does not contact the server.
func (a Address) Open(ctx context.Context) (*Store, error) {
	query, _ := url.ParseQuery(a.rawQuery) // Parse has encoded the query.
	objects, cloud, err := openers[a.scheme](ctx, a.name, query)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s: %v", a, err)
	}
	return &Store{address: a, objects: objects, cloud: cloud}, nil
}

// Open is [Parse] and [Address.Open].
func Open(ctx context.Context, url string) (*Store, error) {
	address, err := Parse(url)
	if err != nil {
		return nil, err
	}
	return address.Open(ctx)
}

// setting reads a variable without the line feed that a mounted secret often ends in.
func setting(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }
