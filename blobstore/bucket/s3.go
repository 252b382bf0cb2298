package bucket

import (
	"context"
	"crypto/md5" //nolint:gosec // S3's check of a key that is sent along
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/statekeep/statekeep/internal/awsurl"
)

// abortTimeout bounds the removal of a failed upload's parts, which would be billed for ever.
const abortTimeout = 10 * time.Second

// amazon is the [cloud] of S3, and of the servers that speak its protocol.
type amazon struct {
	name    string
	client  *s3.Client
	objects *blob.Bucket
}

func openS3(ctx context.Context, name string, query url.Values) (*blob.Bucket, cloud, error) {
	pathStyle, err := awsurl.TakeFlag(query, "s3ForcePathStyle", "use_path_style", "hostname_immutable")
	if err != nil {
		return nil, nil, err
	}
	accelerate, err := awsurl.TakeFlag(query, "accelerate")
	if err != nil {
		return nil, nil, err
	}
	encryption := strings.Replace(strings.ToLower(awsurl.Take(query, "ssetype")), "aes256", "AES256", 1)
	encryptionKey := awsurl.Take(query, "kmskeyid")
	config, err := awsurl.Load(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	client := s3.NewFromConfig(config.Config, suitEveryServer, func(options *s3.Options) {
		options.BaseEndpoint = config.EndpointOr(options.BaseEndpoint)
		options.UsePathStyle = pathStyle
		options.UseAccelerate = accelerate
	})
	objects, err := s3blob.OpenBucket(ctx, client, name, &s3blob.Options{
		EncryptionType:  types.ServerSideEncryption(encryption),
		KMSEncryptionID: encryptionKey,
	})
	return objects, amazon{name: name, client: client, objects: objects}, err
}

// suitEveryServer sends Content-MD5, which every server takes. The SDK's own checksum goes, over TLS, in a single
// chunk, which MinIO refuses above 16 MiB and several other servers refuse at any size.
func suitEveryServer(options *s3.Options) {
	options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	options.APIOptions = append(options.APIOptions, smithyhttp.AddContentChecksumMiddleware)
	briefly := retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts = attempts
		options.MaxBackoff = longestPause
		options.RateLimiter = ratelimit.None // The quota would hide the cause of an outage.
	})
	options.Retryer = retry.AddWithErrorCodes(briefly, "ConditionalRequestConflict")
}

// beforeWrite replaces the library's uploader, which leaves the parts of an interrupted upload behind.
func (a amazon) beforeWrite(as func(any) bool, partSize int64) error {
	var uploader *transfermanager.Client
	as(&uploader)
	*uploader = *transfermanager.New(a.client, func(options *transfermanager.Options) {
		options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		options.PartSizeBytes = partSize
		options.Concurrency = partsInFlight
		options.FailTimeout = abortTimeout
	})
	return nil
}

func (a amazon) read(ctx context.Context, key, version string) (io.ReadCloser, error) {
	const variable = "AWS_SSE_CUSTOMER_KEY" // Terraform's S3 backend reads the same one.
	return readUnderCustomerKey(a, variable, func(customerKey []byte) (io.ReadCloser, error) {
		return a.objects.NewReader(ctx, key, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
			var input *s3.GetObjectInput
			as(&input)
			if version != "" {
				input.VersionId = &version
			}
			if customerKey != nil {
				sum := md5.Sum(customerKey) //nolint:gosec // see the import
				input.SSECustomerAlgorithm = new("AES256")
				input.SSECustomerKey = new(base64.StdEncoding.EncodeToString(customerKey))
				input.SSECustomerKeyMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
			}
			return nil
		}})
	})
}

func (a amazon) earlierVersions(ctx context.Context, key string) ([]Version, error) {
	var versions []Version
	pages := s3.NewListObjectVersionsPaginator(a.client, &s3.ListObjectVersionsInput{Bucket: &a.name, Prefix: &key})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if hasStatus(a, err, http.StatusForbidden) {
			return nil, &refusal{status: http.StatusForbidden, remedy: "that takes s3:ListBucketVersions", cause: err}
		}
		if err != nil {
			return nil, err
		}
		for _, v := range page.Versions {
			if aws.ToString(v.Key) != key || aws.ToBool(v.IsLatest) {
				continue
			}
			versions = append(versions, Version{ID: aws.ToString(v.VersionId), Modified: aws.ToTime(v.LastModified)})
		}
	}
	slices.Reverse(versions)
	return versions, nil
}

func (amazon) refusalIn(err error) *refusal {
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return &refusal{remedy: "its server speaks plain HTTP: write endpoint=http://HOST:PORT in the URL", cause: err}
	case strings.Contains(err.Error(), "get credentials"): // The SDK has no type for this error.
		const remedy = "there are no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile or role"
		return &refusal{remedy: remedy, cause: err}
	}
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	if !answered || response.HTTPStatusCode() < http.StatusMultipleChoices {
		return nil
	}
	refused := &refusal{status: response.HTTPStatusCode(), cause: err}
	refused.meaning = meaningInS3(refused.status, err)
	if codeInS3(err) == "InvalidObjectState" {
		refused.remedy = restoreArchived
	}
	return refused
}

func codeInS3(err error) string {
	if said, hasCode := errors.AsType[smithy.APIError](err); hasCode {
		return said.ErrorCode()
	}
	return ""
}

func meaningInS3(status int, err error) meaning {
	code := codeInS3(err)
	operation, isKnown := errors.AsType[*smithy.OperationError](err)
	hasNoBody := isKnown && operation.Operation() == "HeadObject"
	switch {
	case code == "NoSuchKey", code == "NoSuchVersion": // Any other 404 may be about the bucket, or come from a proxy.
		return noSuchKey
	case code == "AccessDenied": // A server says so for a missing key too, where the right to list has a condition.
		return perhapsNoSuchKey
	case hasNoBody && (status == http.StatusNotFound || status == http.StatusForbidden):
		return perhapsNoSuchKey
	case status == http.StatusPreconditionFailed:
		return keyTaken
	case status == http.StatusConflict, code == "RequestTimeout":
		return passing
	default:
		return failed
	}
}
