package s3

import (
	"context"
	"crypto/md5" //nolint:gosec // the protocol's check against a damaged upload
	"encoding/base64"
	"io"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/statekeep/statekeep/blobstore"
)

// What a server does with a conditional write.
const (
	untested = iota
	honored
	ignored
	refused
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
	conditions := s.conditions.Load()
	if conditions != honored {
		if err := s.requireAbsent(ctx, key); err != nil {
			return err
		}
	}
	if conditions != refused {
		input.IfNoneMatch = new("*")
	}
	_, err = s.client.PutObject(ctx, input)
	switch status := statusOf(err); {
	case status == http.StatusPreconditionFailed:
		return blobstore.ErrExists
	case status == http.StatusNotImplemented && conditions != refused:
		s.conditions.Store(refused)
		if _, err := body.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return s.Put(ctx, key, body)
	case err == nil && conditions == untested:
		s.testConditions(ctx, input, body)
	}
	return unavailable(err)
}

// testConditions repeats a small write that has just succeeded. Some servers accept the condition, and overwrite all
// the same.
func (s *Store) testConditions(ctx context.Context, input *sdk.PutObjectInput, body io.Seeker) {
	const small = 4096
	if size, err := body.Seek(0, io.SeekEnd); err != nil || size > small {
		return
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return
	}
	switch _, err := s.client.PutObject(ctx, input); {
	case err == nil:
		s.conditions.Store(ignored)
	case statusOf(err) == http.StatusPreconditionFailed:
		s.conditions.Store(honored)
	}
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
