// Package s3 keeps blobs in a bucket of Amazon S3, or of a server that speaks its protocol.
package s3

import (
	"context"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/statekeep/statekeep/blobstore"
)

// Store is a [blobstore.Store] in a bucket.
type Store struct {
	client        *sdk.Client
	address       Address
	unconditional bool
}

// New returns the store at an address. It does not contact the server.
func New(ctx context.Context, address Address) (*Store, error) {
	config, err := address.Load(ctx)
	if err != nil {
		return nil, err
	}
	client := sdk.NewFromConfig(config, func(options *sdk.Options) {
		options.BaseEndpoint = address.BaseEndpoint(options.BaseEndpoint)
		options.UsePathStyle = address.PathStyle
		options.UseAccelerate = address.Accelerate
		options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		options.Retryer = retry.AddWithErrorCodes(retry.NewStandard(retryBriefly), "ConditionalRequestConflict")
	})
	return &Store{address: address, client: client}, nil
}

// retryBriefly leaves long waits to the caller. The SDK's quota would hide the cause of an outage.
func retryBriefly(options *retry.StandardOptions) {
	options.MaxBackoff = 500 * time.Millisecond
	options.RateLimiter = ratelimit.None
}

// Client returns the SDK's client, which is set up to work with servers other than Amazon's too.
func (s *Store) Client() *sdk.Client { return s.client }

// Open implements [blobstore.Store].
func (s *Store) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := s.client.GetObject(ctx, &sdk.GetObjectInput{Bucket: &s.address.Bucket, Key: s.key(key)})
	if codeOf(err) == "NoSuchKey" { // Any other 404 may be about the bucket, or come from a proxy.
		return nil, blobstore.Missing(key)
	}
	if err != nil {
		return nil, unavailable(err)
	}
	return download{object.Body}, nil
}

// download keeps a lost connection from looking like an object that was cut short.
type download struct{ io.ReadCloser }

func (d download) Read(into []byte) (int, error) {
	n, err := d.ReadCloser.Read(into)
	if err == io.EOF {
		return n, err
	}
	return n, unavailable(err)
}

// List implements [blobstore.Store].
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		for entry, err := range s.Entries(ctx, prefix) {
			if !yield(entry.Object, err) {
				return
			}
		}
	}
}

// An Entry is an object with what only a bucket knows of it.
type Entry struct {
	blobstore.Object
	Modified time.Time
}

// Entries is [Store.List] with the time at which each object was written.
func (s *Store) Entries(ctx context.Context, prefix string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		input := &sdk.ListObjectsV2Input{Bucket: &s.address.Bucket, Prefix: s.key(prefix)}
		pages := sdk.NewListObjectsV2Paginator(s.client, input)
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(Entry{}, unavailable(err))
				return
			}
			for _, object := range page.Contents {
				key := strings.TrimPrefix(aws.ToString(object.Key), s.address.Prefix)
				if key == "" || strings.HasSuffix(key, "/") {
					continue // Web consoles make such objects to stand for folders.
				}
				entry := Entry{
					Object:   blobstore.Object{Key: key, Size: aws.ToInt64(object.Size)},
					Modified: aws.ToTime(object.LastModified),
				}
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// Delete implements [blobstore.Store].
func (s *Store) Delete(ctx context.Context, key string) error {
	_, err := s.client.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &s.address.Bucket, Key: s.key(key)})
	if codeOf(err) == "NoSuchKey" {
		return nil
	}
	return unavailable(err)
}

func (s *Store) key(key string) *string { return new(s.address.Prefix + key) }
