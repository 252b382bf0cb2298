package s3

import (
	"context"
	"crypto/md5" //nolint:gosec // the protocol's check against a damaged upload
	"encoding/base64"
	"errors"
	"io"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/statekeep/statekeep/blobstore"
)

// Put implements [blobstore.Store]. It sends Content-MD5, which every server takes. The SDK's own checksum goes, over
// TLS, in a single chunk, which MinIO refuses above 16 MiB and several other servers refuse at any size.
func (s *Store) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	sum, err := contentMD5(body)
	if err != nil {
		return err
	}
	input := &sdk.PutObjectInput{
		Bucket: &s.address.Bucket, Key: s.key(key), Body: body, ContentMD5: sum,
		ServerSideEncryption: types.ServerSideEncryption(s.address.Encryption),
	}
	if s.address.EncryptionKey != "" {
		input.SSEKMSKeyId = &s.address.EncryptionKey
	}
	if !s.unconditional {
		input.IfNoneMatch = new("*")
	}
	_, err = s.client.PutObject(ctx, input)
	switch statusOf(err) {
	case http.StatusPreconditionFailed:
		return blobstore.ErrExists
	case http.StatusNotImplemented:
		return unavailable(errors.Join(err, blobstore.ErrNotCreateOnly))
	default:
		return unavailable(err)
	}
}

// Unconditional returns the store for a server that has no create-only put. Its puts replace objects, so it needs
// [blobstore.LookingFirst].
func (s *Store) Unconditional() *Store {
	return &Store{client: s.client, address: s.address, unconditional: true}
}

// contentMD5 leaves body at its start.
func contentMD5(body io.ReadSeeker) (*string, error) {
	sum := md5.New() //nolint:gosec // see the import
	if _, err := io.Copy(sum, body); err != nil {
		return nil, err
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return new(base64.StdEncoding.EncodeToString(sum.Sum(nil))), nil
}

func (s *Store) requireAbsent(ctx context.Context, key string) error {
	exists, err := blobstore.Exists(ctx, s, key)
	if exists {
		return blobstore.ErrExists
	}
	return err
}
