// Package gcpkms wraps the root key with a symmetric key in Google Cloud KMS.
package gcpkms

import (
	"context"
	"encoding/base64"
	"errors"
	"hash/crc32"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	kms "cloud.google.com/go/kms/apiv1"
	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/option"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
)

// Scheme starts this provider's URLs.
const Scheme = "gcpkms://"

const (
	dataParameter = "additional_authenticated_data"
	attempts      = 4
)

var (
	keyName      = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+$`)
	versionName  = regexp.MustCompile(`/cryptoKeyVersions/(\d+)`)
	errInTransit = errors.New("the request or its answer was damaged on the way")
	// ownRetries turns off the client's retries, which go on until the deadline and so hide the cause.
	ownRetries = gax.WithRetry(func() gax.Retryer { return nil })
)

// Provider is one KMS key.
type Provider struct {
	url    string
	key    string
	data   []byte
	client *kms.KeyManagementClient
}

// Open reads gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K. Without options, the client uses the
// application's default credentials.
func Open(ctx context.Context, address string, options ...option.ClientOption) (*Provider, error) {
	key, rawQuery, _ := strings.Cut(strings.TrimPrefix(address, Scheme), "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil || !keyName.MatchString(key) {
		return nil, fault.Invalid.Errorf(
			"a Google KMS URL looks like gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K")
	}
	encoded := strings.TrimRight(query.Get(dataParameter), "=")
	query.Del(dataParameter)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(query) > 0 {
		return nil, fault.Invalid.Errorf("a Google KMS URL takes only %s, in URL-safe base64", dataParameter)
	}
	// The client keeps its context to refresh credentials with.
	client, err := kms.NewKeyManagementClient(context.WithoutCancel(ctx), options...)
	if err != nil {
		return nil, err
	}
	return &Provider{url: address, key: key, data: data, client: client}, nil
}

// URL implements encryption.Provider.
func (p *Provider) URL() string { return p.url }

// Close closes the connection.
func (p *Provider) Close() error { return p.client.Close() }

// Wrap implements encryption.Provider.
func (p *Provider) Wrap(ctx context.Context, key []byte, label string) ([]byte, error) {
	data := slices.Concat([]byte(label), p.data)
	_, withinProject, _ := strings.Cut(p.key, "/locations/") // The answer may spell the project as a number.
	return retry(ctx, func() ([]byte, error) {
		answer, err := p.client.Encrypt(ctx, &kmspb.EncryptRequest{
			Name: p.key, Plaintext: key, PlaintextCrc32C: checksum(key),
			AdditionalAuthenticatedData: data, AdditionalAuthenticatedDataCrc32C: checksum(data),
		}, ownRetries)
		if err != nil {
			return nil, err
		}
		verified := answer.GetVerifiedPlaintextCrc32C() && answer.GetVerifiedAdditionalAuthenticatedDataCrc32C()
		sameKey := strings.Contains(answer.GetName(), "/locations/"+withinProject+"/")
		if !verified || !sameKey || !intact(answer.GetCiphertext(), answer.GetCiphertextCrc32C()) {
			return nil, errInTransit
		}
		return answer.GetCiphertext(), nil
	})
}

// Unwrap implements encryption.Provider.
func (p *Provider) Unwrap(ctx context.Context, wrapped []byte, label string) ([]byte, error) {
	data := slices.Concat([]byte(label), p.data)
	return retry(ctx, func() ([]byte, error) {
		answer, err := p.client.Decrypt(ctx, &kmspb.DecryptRequest{
			Name: p.key, Ciphertext: wrapped, CiphertextCrc32C: checksum(wrapped),
			AdditionalAuthenticatedData: data, AdditionalAuthenticatedDataCrc32C: checksum(data),
		}, ownRetries)
		if version := retiredVersionIn(err); version != "" {
			return nil, encryption.VersionGone("version "+version, "restore and enable that version", err)
		}
		if err != nil {
			return nil, err
		}
		if !intact(answer.GetPlaintext(), answer.GetPlaintextCrc32C()) {
			return nil, errInTransit
		}
		return answer.GetPlaintext(), nil
	})
}

// retiredVersionIn returns the version that err says is disabled or destroyed, or else the empty string.
func retiredVersionIn(err error) string {
	named := versionName.FindStringSubmatch(status.Convert(err).Message())
	if status.Code(err) != codes.FailedPrecondition || named == nil {
		return ""
	}
	return named[1]
}

func retry(ctx context.Context, call func() ([]byte, error)) ([]byte, error) {
	backoff := gax.Backoff{Initial: 200 * time.Millisecond, Multiplier: 2}
	for attempt := 1; ; attempt++ {
		result, err := call()
		if err == nil {
			return result, nil
		}
		if !isTransient(err) || attempt == attempts {
			return nil, err
		}
		if cancelled := gax.Sleep(ctx, backoff.Pause()); cancelled != nil {
			return nil, err // The call's error names the cause, and the context's does not.
		}
	}
}

func isTransient(err error) bool {
	code := status.Code(err)
	return errors.Is(err, errInTransit) || code == codes.ResourceExhausted || code == codes.Unavailable
}

func intact(data []byte, sum *wrapperspb.Int64Value) bool {
	return sum.GetValue() == checksum(data).GetValue()
}

func checksum(data []byte) *wrapperspb.Int64Value {
	return wrapperspb.Int64(int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))))
}
