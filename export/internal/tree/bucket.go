package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Bucket is a [Tree] in a cloud.
type Bucket struct {
	bucket.Address
	objects *bucket.Store
}

// OpenBucket does not contact the server.
func OpenBucket(ctx context.Context, url string) (*Bucket, error) {
	address, err := bucket.Parse(url)
	if err != nil {
		return nil, err
	}
	return bucketAt(ctx, address)
}

func bucketAt(ctx context.Context, address bucket.Address) (*Bucket, error) {
	objects, err := address.Open(ctx)
	if err != nil {
		return nil, err
	}
	return &Bucket{address, objects}, nil
}

// openForeignBucket reads the URL as Pulumi does where that finds a Pulumi backend, and otherwise as [OpenBucket] does.
func openForeignBucket(ctx context.Context, url string) (*Bucket, error) {
	ours, err := OpenBucket(ctx, url)
	if err != nil || ours.AsPulumiReadsIt() == ours.Address {
		return ours, err
	}
	pulumis, err := bucketAt(ctx, ours.AsPulumiReadsIt())
	if err != nil {
		return nil, err
	}
	for _, err := range pulumis.objects.List(ctx, ".pulumi/") {
		if bucket.IsRefusal(err) {
			break // The right to list may be for the folder alone.
		}
		return pulumis, err
	}
	return ours, nil
}

// List implements [Tree].
func (b *Bucket) List(ctx context.Context, prefix string) (files []File, _ error) {
	for entry, err := range b.objects.Entries(ctx, prefix) {
		if err != nil {
			return nil, fault.Within(err, "listing %s", b)
		}
		files = append(files, File{Key: entry.Key, Size: entry.Size, Modified: entry.Modified, Leased: entry.Leased})
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Key, b.Key) })
	return files, nil
}

// EarlierRevisions returns what the bucket keeps of a key before its current content, oldest first.
func (b *Bucket) EarlierRevisions(ctx context.Context, key string) (files []File, _ error) {
	versions, err := b.objects.EarlierVersions(ctx, key)
	for _, version := range versions {
		files = append(files, File{Key: key, Modified: version.Modified, Revision: version.ID})
	}
	return files, asRefusal(fault.Within(err, "listing the object's versions"))
}

// Open implements [Tree].
func (b *Bucket) Open(ctx context.Context, file File) (io.ReadCloser, error) {
	object, err := b.objects.OpenVersion(ctx, file.Key, file.Revision)
	if errors.Is(err, fault.Missing) {
		return nil, refusal(fmt.Sprintf("there is no %s in %s", file, b))
	}
	return object, asRefusal(err)
}

// A refusal is about one file. As a [fault.Unavailable], it would end the whole job.
type refusal string

func (r refusal) Error() string { return string(r) }

func asRefusal(err error) error {
	if !bucket.IsRefusal(err) {
		return err
	}
	return refusal(err.Error())
}

// Create implements [Tree]. It looks first, and so needs no create-only put: nothing is fenced by these files.
func (b *Bucket) Create(ctx context.Context, key string, content *io.SectionReader) error {
	err := blobstore.LookingFirst(b.objects).Put(ctx, key, content)
	if errors.Is(err, blobstore.ErrNotCreateOnly) {
		err = b.objects.Unconditional().Put(ctx, key, io.NewSectionReader(content, 0, content.Size()))
	}
	if errors.Is(err, blobstore.ErrExists) {
		return fs.ErrExist
	}
	return err
}

// Delete implements [Tree].
func (b *Bucket) Delete(ctx context.Context, key string) error { return b.objects.Delete(ctx, key) }

// Close implements [Tree].
func (*Bucket) Close() error { return nil }
