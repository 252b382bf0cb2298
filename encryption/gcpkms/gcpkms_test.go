package gcpkms_test

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"hash/crc32"
	"net"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/encryption/gcpkms"
	"github.com/statekeep/statekeep/encryption/keytest"
)

const ring = "gcpkms://projects/p/locations/l/keyRings/r/cryptoKeys/"

// fakeKMS stands in for Google's, which does not run locally. Its counters say how many of the next calls go wrong.
type fakeKMS struct {
	kmspb.UnimplementedKeyManagementServiceServer
	throttle, garble atomic.Int32
	// rotations is the primary version, from 0, and those below destroyed are gone.
	rotations, destroyed atomic.Int32
}

func checksum(data []byte) *wrapperspb.Int64Value {
	return wrapperspb.Int64(int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))))
}

func cipherOf(name string) cipher.AEAD {
	key := sha256.Sum256([]byte(name))
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// send returns data as the client receives it, with the checksum of what was sent.
func (f *fakeKMS) send(data []byte) ([]byte, *wrapperspb.Int64Value, error) {
	if f.throttle.Add(-1) >= 0 {
		return nil, nil, status.Error(codes.ResourceExhausted, "quota exceeded")
	}
	sum := checksum(data)
	if f.garble.Add(-1) >= 0 {
		data[0] ^= 1
	}
	return data, sum, nil
}

func (f *fakeKMS) Encrypt(_ context.Context, r *kmspb.EncryptRequest) (*kmspb.EncryptResponse, error) {
	version := []byte{byte(f.rotations.Load())} //nolint:gosec // a test rotates once
	ciphertext, sum, err := f.send(cipherOf(r.GetName()).
		Seal(version, nil, r.GetPlaintext(), r.GetAdditionalAuthenticatedData()))
	return &kmspb.EncryptResponse{
		Name: r.GetName() + "/cryptoKeyVersions/1", Ciphertext: ciphertext, CiphertextCrc32C: sum,
		VerifiedPlaintextCrc32C: r.GetPlaintextCrc32C().GetValue() == checksum(r.GetPlaintext()).
			GetValue(),
		VerifiedAdditionalAuthenticatedDataCrc32C: r.GetAdditionalAuthenticatedDataCrc32C().
			GetValue() == checksum(r.GetAdditionalAuthenticatedData()).GetValue(),
	}, err
}

func (f *fakeKMS) Decrypt(_ context.Context, r *kmspb.DecryptRequest) (*kmspb.DecryptResponse, error) {
	if len(r.GetCiphertext()) == 0 {
		return nil, status.Error(codes.InvalidArgument, "no ciphertext")
	}
	version, sealed := int32(r.GetCiphertext()[0]), r.GetCiphertext()[1:]
	if version < f.destroyed.Load() {
		return nil, status.Errorf(codes.FailedPrecondition,
			"%s/cryptoKeyVersions/%d is not enabled, current state is: DESTROYED.", r.GetName(), version+1)
	}
	plaintext, err := cipherOf(r.GetName()).Open(nil, nil, sealed, r.GetAdditionalAuthenticatedData())
	if err != nil || r.GetCiphertextCrc32C().GetValue() != checksum(r.GetCiphertext()).GetValue() {
		return nil, status.Error(codes.InvalidArgument, "decryption failed")
	}
	plaintext, sum, err := f.send(plaintext)
	return &kmspb.DecryptResponse{Plaintext: plaintext, PlaintextCrc32C: sum}, err
}

func serve(t *testing.T) (*fakeKMS, encryption.Resolver) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	fake, server := &fakeKMS{}, grpc.NewServer()
	kmspb.RegisterKeyManagementServiceServer(server, fake)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return fake, func(ctx context.Context, url string) (encryption.Provider, error) {
		// With a connection of its own, the client looks for no credentials.
		connection, err := grpc.NewClient("passthrough:///"+listener.Addr().String(),
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		require.NoError(t, err)
		return gcpkms.Open(ctx, url, option.WithGRPCConn(connection))
	}
}

func TestConformance(t *testing.T) {
	_, open := serve(t)
	keytest.Run(t, open, ring+"first", ring+"second?additional_authenticated_data=dGVhbQ")
}

func TestVersions(t *testing.T) {
	fake, open := serve(t)
	keytest.RunVersions(t, open, ring+"k", keytest.Versions{
		Rotate: func() { fake.rotations.Add(1) }, RetireFirst: func() { fake.destroyed.Store(1) },
	})
}

func TestThrottlingAndDamageOnTheWayAreRetried(t *testing.T) {
	fake, open := serve(t)
	provider, err := open(t.Context(), ring+"k")
	require.NoError(t, err)
	trouble := func() {
		fake.throttle.Store(1)
		fake.garble.Store(1)
	}
	trouble()
	wrapped, err := provider.Wrap(t.Context(), []byte("root"), "label")
	require.NoError(t, err)
	trouble()
	key, err := provider.Unwrap(t.Context(), wrapped, "label")
	require.NoError(t, err)
	require.Equal(t, "root", string(key))

	fake.throttle.Store(100)
	_, err = provider.Unwrap(t.Context(), wrapped, "label")
	require.ErrorContains(t, err, "quota exceeded")
}

func TestBadURLsAreExplained(t *testing.T) {
	_, open := serve(t)
	for url, want := range map[string]string{
		"gcpkms://k": "looks like", ring + "k/cryptoKeyVersions/1": "looks like", ring + "k?region=x": "takes only",
	} {
		_, err := open(t.Context(), url)
		require.ErrorContains(t, err, want)
	}
}
