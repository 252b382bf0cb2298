package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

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

// Revisions returns all that the bucket keeps of a key, oldest first.
func (b *Bucket) Revisions(ctx context.Context, key string) (files []File, _ error) {
	input := &sdk.ListObjectVersionsInput{Bucket: &b.address.Bucket, Prefix: new(b.address.Prefix + key)}
	pages := sdk.NewListObjectVersionsPaginator(b.client, input)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the object's versions, which takes s3:ListBucketVersions: %w", err)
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
	if err != nil {
		return nil, err
	}
	return object.Body, nil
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
