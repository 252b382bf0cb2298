package s3

import (
	"context"
	"errors"
	"io"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	smallestPart = 32 << 20
	mostParts    = 10000
)

// PutLarge is [Store.Put] for an object that may be beyond the 5 GiB of a single request. Two calls that race for one
// key may both succeed.
func (s *Store) PutLarge(ctx context.Context, key string, body *io.SectionReader) error {
	if body.Size() <= smallestPart {
		return s.Put(ctx, key, body)
	}
	if err := s.requireAbsent(ctx, key); err != nil {
		return err
	}
	start := &sdk.CreateMultipartUploadInput{
		Bucket:               &s.address.Bucket,
		Key:                  s.key(key),
		ServerSideEncryption: types.ServerSideEncryption(s.address.Encryption),
	}
	if s.address.EncryptionKey != "" {
		start.SSEKMSKeyId = &s.address.EncryptionKey
	}
	upload, err := s.client.CreateMultipartUpload(ctx, start)
	if err != nil {
		return unavailable(err)
	}
	if err := s.putParts(ctx, key, upload.UploadId, body); err != nil {
		_, abortErr := s.client.AbortMultipartUpload(context.WithoutCancel(ctx),
			&sdk.AbortMultipartUploadInput{Bucket: &s.address.Bucket, Key: s.key(key), UploadId: upload.UploadId})
		return unavailable(errors.Join(err, abortErr))
	}
	return nil
}

func (s *Store) putParts(ctx context.Context, key string, upload *string, body *io.SectionReader) error {
	var parts []types.CompletedPart
	size := max(smallestPart, body.Size()/mostParts+1)
	number := int32(0)
	for offset := int64(0); offset < body.Size(); offset += size {
		number++
		part := io.NewSectionReader(body, offset, min(size, body.Size()-offset))
		sum, err := contentMD5(part)
		if err != nil {
			return err
		}
		sent, err := s.client.UploadPart(ctx, &sdk.UploadPartInput{
			Bucket:     &s.address.Bucket,
			Key:        s.key(key),
			UploadId:   upload,
			PartNumber: &number,
			Body:       part,
			ContentMD5: sum,
		})
		if err != nil {
			return err
		}
		parts = append(parts, types.CompletedPart{ETag: sent.ETag, PartNumber: new(number)})
	}
	_, err := s.client.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
		Bucket:          &s.address.Bucket,
		Key:             s.key(key),
		UploadId:        upload,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}
