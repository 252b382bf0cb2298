package tree

import (
	"context"
	"crypto/md5" //nolint:gosec // S3's check of a key that is sent along
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/s3"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Bucket is a [Tree] in S3.
type Bucket struct {
	address s3.Address
	client  *sdk.Client
	blobs   *s3.Store
}

// OpenBucket takes an s3:// URL. It does not contact the server.
func OpenBucket(ctx context.Context, url string) (*Bucket, error) {
	address, err := s3.Parse(url)
	if err != nil {
		return nil, err
	}
	blobs, err := s3.New(ctx, address)
	if err != nil {
		return nil, err
	}
	return &Bucket{address, blobs.Client(), blobs}, nil
}

// List implements [Tree].
func (b *Bucket) List(ctx context.Context, prefix string) (files []File, _ error) {
	for entry, err := range b.blobs.Entries(ctx, prefix) {
		if err != nil {
			return nil, fault.Within(err, "listing %s", b)
		}
		files = append(files, File{Key: entry.Key, Modified: entry.Modified})
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Key, b.Key) })
	return files, nil
}

// ErrNoRevisions is the error of [Bucket.Revisions] on a server that keeps none.
var ErrNoRevisions = errors.New("the bucket's server cannot list the versions of an object")

func explainListing(err error) error {
	if statusOf(err) == http.StatusNotImplemented {
		return ErrNoRevisions
	}
	return fmt.Errorf("listing the object's versions, which takes s3:ListBucketVersions: %w", err)
}

// Revisions returns all that the bucket keeps of a key, oldest first.
func (b *Bucket) Revisions(ctx context.Context, key string) (files []File, _ error) {
	input := &sdk.ListObjectVersionsInput{Bucket: &b.address.Bucket, Prefix: new(b.address.Prefix + key)}
	pages := sdk.NewListObjectVersionsPaginator(b.client, input)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explainListing(err)
		}
		for _, version := range page.Versions {
			if aws.ToString(version.Key) == b.address.Prefix+key {
				files = append(files, File{key, aws.ToTime(version.LastModified), aws.ToString(version.VersionId)})
			}
		}
	}
	slices.Reverse(files)
	return files, nil
}

// Open implements [Tree].
func (b *Bucket) Open(ctx context.Context, file File) (io.ReadCloser, error) {
	input := &sdk.GetObjectInput{Bucket: &b.address.Bucket, Key: new(b.address.Prefix + file.Key)}
	if file.Revision != "" {
		input.VersionId = &file.Revision
	}
	object, err := b.client.GetObject(ctx, input)
	if statusOf(err) == http.StatusBadRequest {
		object, err = b.getWithCustomerKey(ctx, input, err)
	}
	if err != nil {
		return nil, err
	}
	return object.Body, nil
}

// getWithCustomerKey is for an object that was refused without a key. A bucket can hold objects with and without one,
// and refuses a key for the latter.
func (b *Bucket) getWithCustomerKey(
	ctx context.Context, input *sdk.GetObjectInput, refusal error,
) (*sdk.GetObjectOutput, error) {
	const variable = "AWS_SSE_CUSTOMER_KEY" // Terraform's S3 backend reads the same one.
	encoded := strings.TrimSpace(os.Getenv(variable))
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, fmt.Errorf("%w; if it is under an sse_customer_key, put that in %s", refusal, variable)
	}
	sum := md5.Sum(key) //nolint:gosec // see the import
	input.SSECustomerAlgorithm = new("AES256")
	input.SSECustomerKey = &encoded
	input.SSECustomerKeyMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
	return b.client.GetObject(ctx, input)
}

// statusOf returns the status with which the server has refused a request, or 0.
func statusOf(err error) int {
	if refusal, isRefusal := errors.AsType[*smithyhttp.ResponseError](err); isRefusal {
		return refusal.HTTPStatusCode()
	}
	return 0
}

// Create implements [Tree].
func (b *Bucket) Create(ctx context.Context, key string, content *io.SectionReader) error {
	err := b.blobs.PutLarge(ctx, key, content)
	if errors.Is(err, blobstore.ErrExists) {
		return fs.ErrExist
	}
	return err
}

// Delete implements [Tree].
func (b *Bucket) Delete(ctx context.Context, key string) error { return b.blobs.Delete(ctx, key) }

func (b *Bucket) String() string {
	return strings.TrimSuffix("s3://"+b.address.Bucket+"/"+b.address.Prefix, "/")
}

// Close implements [Tree].
func (*Bucket) Close() error { return nil }
