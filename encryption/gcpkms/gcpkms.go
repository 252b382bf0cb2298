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
	errInTransit = errors.New("the request or its answer was damaged on the way")
	// ownRetries turns off the client's, which go on until the deadline and so hide the cause.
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
		return nil, fault.Invalid.Errorf("a Google KMS URL looks like gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K")
	}
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(query.Get(dataParameter), "="))
	if query.Del(dataParameter); err != nil || len(query) > 0 {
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
	_, withinProject, _ := strings.Cut(p.key, "/locations/") // the answer may spell the project as a number
	return retry(ctx, func() ([]byte, error) {
		answer, err := p.client.Encrypt(ctx, &kmspb.EncryptRequest{
			Name: p.key, Plaintext: key, PlaintextCrc32C: checksum(key),
			AdditionalAuthenticatedData: data, AdditionalAuthenticatedDataCrc32C: checksum(data),
		}, ownRetries)
		if err == nil && (!answer.GetVerifiedPlaintextCrc32C() || !answer.GetVerifiedAdditionalAuthenticatedDataCrc32C() ||
			!strings.Contains(answer.GetName(), "/locations/"+withinProject+"/") ||
			answer.GetCiphertextCrc32C().GetValue() != checksum(answer.GetCiphertext()).GetValue()) {
			err = errInTransit
		}
		return answer.GetCiphertext(), err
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
		if err == nil && answer.GetPlaintextCrc32C().GetValue() != checksum(answer.GetPlaintext()).GetValue() {
			err = errInTransit
		}
		return answer.GetPlaintext(), err
	})
}

func retry(ctx context.Context, call func() ([]byte, error)) ([]byte, error) {
	backoff := gax.Backoff{Initial: 200 * time.Millisecond, Multiplier: 2}
	for attempt := 1; ; attempt++ {
		result, err := call()
		if err == nil {
			return result, nil
		}
		passing := errors.Is(err, errInTransit) || status.Code(err) == codes.ResourceExhausted || status.Code(err) == codes.Unavailable
		if !passing || attempt == attempts || gax.Sleep(ctx, backoff.Pause()) != nil {
			return nil, err
		}
	}
}

func checksum(data []byte) *wrapperspb.Int64Value {
	return wrapperspb.Int64(int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))))
}
