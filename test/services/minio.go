package services

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

// MinIOVariable holds the address of a MinIO that all tests share. `make test` starts one and sets it.
const MinIOVariable = "STATEKEEP_TEST_MINIO"

const minioHealth = "/minio/health/cluster"

var minioSettings = []string{
	"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	"MINIO_ROOT_USER=testkey", "MINIO_ROOT_PASSWORD=testsecret",
}

// S3 is a MinIO with the bucket "state", for [storetest.CloudEnvironment].
type S3 struct {
	Address string
	// CAFile is set if it serves TLS.
	CAFile string
}

// URL returns the --blobs URL of a path in the bucket, reached at address.
func (s S3) URL(address, path string) string {
	return fmt.Sprintf("s3://state/%s?endpoint=%s&disableSSL=%t&s3ForcePathStyle=true", path, address, s.CAFile == "")
}

// client is for a MinIO without TLS.
func (s S3) client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: new("http://" + s.Address), UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider("testkey", "testsecret", ""),
	})
}

// TurnOnVersioning has the bucket keep what is replaced or deleted.
func (s S3) TurnOnVersioning(t testing.TB) {
	t.Helper()
	_, err := s.client().PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket:                  new(bucketName),
		VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	require.NoError(t, err)
}

// SetLifecycle replaces the bucket's rules.
func (s S3) SetLifecycle(t testing.TB, rules ...types.LifecycleRule) {
	t.Helper()
	_, err := s.client().PutBucketLifecycleConfiguration(t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: aws.String(bucketName), LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: rules},
	})
	require.NoError(t, err)
}

// Put stores or replaces an object.
func (s S3) Put(t testing.TB, key, content string) {
	t.Helper()
	_, err := s.client().PutObject(t.Context(),
		&s3.PutObjectInput{Bucket: new(bucketName), Key: &key, Body: strings.NewReader(content)})
	require.NoError(t, err)
}

// StartMinIO starts a MinIO for one test.
func StartMinIO(t testing.TB, withTLS bool) S3 {
	t.Helper()
	s := S3{Address: servertest.FreeAddress(t)}
	data, certs := t.TempDir(), t.TempDir()
	require.NoError(t, makeBucket(data))
	client, scheme := &http.Client{}, "http://"
	if withTLS {
		donor := httptest.NewTLSServer(nil) // has a certificate for 127.0.0.1
		defer donor.Close()
		s.CAFile = writeCertificate(t, certs, donor.TLS.Certificates[0])
		client, scheme = donor.Client(), "https://"
	}
	start(t, tools.MinIO, minioSettings, "server", data, "--address", s.Address, "--certs-dir", certs)
	require.NoError(t, await(t.Context(), client, scheme+s.Address+minioHealth))
	return s
}

// SharedMinIO returns the MinIO of [MinIOVariable], or starts one for the test.
func SharedMinIO(t testing.TB) S3 {
	t.Helper()
	if address := os.Getenv(MinIOVariable); address != "" {
		return S3{Address: address}
	}
	return StartMinIO(t, false)
}

// StartSharedMinIO starts a MinIO for [MinIOVariable], with its files in folder.
func StartSharedMinIO(ctx context.Context, folder string) (address string, stop func() error, err error) {
	program, err := tools.MinIO.Path(ctx)
	if err != nil {
		return "", nil, err
	}
	data := filepath.Join(folder, "minio")
	if err := makeBucket(data); err != nil {
		return "", nil, err
	}
	address, claim, err := servertest.ClaimAddress(ctx)
	if err != nil {
		return "", nil, err
	}
	cmd := exec.CommandContext(ctx, program, "server", data, "--address", address)
	cmd.Env = isolated(folder, minioSettings)
	if err := cmd.Start(); err != nil {
		return "", nil, errors.Join(err, claim.Close())
	}
	stop = func() error {
		_ = cmd.Process.Kill() // fails only if MinIO has ended
		_ = cmd.Wait()         // reports the kill
		return claim.Close()
	}
	if err := await(ctx, &http.Client{}, "http://"+address+minioHealth); err != nil {
		return "", nil, errors.Join(err, stop())
	}
	return address, stop, nil
}

// makeBucket relies on MinIO taking each folder in its data for a bucket.
func makeBucket(data string) error { return os.MkdirAll(filepath.Join(data, bucketName), 0o700) }

func writeCertificate(t testing.TB, folder string, certificate tls.Certificate) string {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	for name, block := range map[string]*pem.Block{
		"public.crt":  {Type: "CERTIFICATE", Bytes: certificate.Certificate[0]},
		"private.key": {Type: "PRIVATE KEY", Bytes: key},
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), pem.EncodeToMemory(block), 0o600))
	}
	return filepath.Join(folder, "public.crt")
}
