package services

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

// bucketName is that of the one bucket in each stand-in.
const bucketName = "state"

// A Bucket is in the stand-in for a cloud. With another Address, it is reached through a proxy.
type Bucket struct {
	Scheme, Address string
}

// Clouds starts a stand-in for each cloud, by the scheme of its URLs.
var Clouds = map[string]func(testing.TB) Bucket{
	"s3":     func(t testing.TB) Bucket { return Bucket{"s3", StartMinIO(t, false).Address} },
	"gs":     StartFakeGCS,
	"azblob": StartAzurite,
}

// URL returns the URL of a path in the bucket.
func (b Bucket) URL(path string) string {
	switch b.Scheme {
	case "gs":
		return fmt.Sprintf("gs://%s/%s", bucketName, path)
	case "azblob":
		return fmt.Sprintf("azblob://%s/%s?localemu=true&protocol=http&domain=%s", bucketName, path, b.Address)
	default:
		return S3{}.URL(b.Address, path)
	}
}

// Env returns what a program needs besides [storetest.CloudEnvironment]. Google's URL cannot name a server.
func (b Bucket) Env() []string {
	if b.Scheme != "gs" {
		return nil
	}
	return []string{"STORAGE_EMULATOR_HOST=" + b.Address}
}

// StartFakeGCS starts fake-gcs-server, with a bucket that keeps versions.
func StartFakeGCS(t testing.TB) Bucket {
	t.Helper()
	address := servertest.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	start(t, tools.FakeGCS, nil, "-scheme=http", "-host="+host, "-port="+port, "-public-host="+address,
		"-backend=memory", "-log-level=error")
	require.NoError(t, await(t.Context(), &http.Client{}, "http://"+address+"/storage/v1/b"))
	servertest.NewClient(t, "http://"+address).
		Post("/storage/v1/b", fmt.Sprintf(`{"name": %q, "versioning": {"enabled": true}}`, bucketName)).Is(http.StatusOK)
	return Bucket{"gs", address}
}

// StartAzurite starts Azurite's service for blobs. It keeps snapshots, and no versions.
func StartAzurite(t testing.TB) Bucket {
	t.Helper()
	bucket := Bucket{"azblob", servertest.FreeAddress(t)}
	host, port, _ := net.SplitHostPort(bucket.Address)
	start(t, tools.Azurite, []string{"AZURITE_ACCOUNTS=" + storetest.AzureAccount + ":" + storetest.AzureKey},
		"--blobHost", host, "--blobPort", port, "--inMemoryPersistence", "--silent", "--disableTelemetry",
		"--skipApiVersionCheck")
	require.Eventually(t, func() bool { return accepts(t.Context(), bucket.Address) }, startTimeout, pollEvery)
	_, err := bucket.Container(t).Create(t.Context(), nil)
	require.NoError(t, err)
	return bucket
}

// Container returns Azure's own client for a bucket in Azurite.
func (b Bucket) Container(t testing.TB) *container.Client {
	t.Helper()
	address := fmt.Sprintf("http://%s/%s/%s", b.Address, storetest.AzureAccount, bucketName)
	client, err := container.NewClientWithSharedKeyCredential(address, azureCredential(t), nil)
	require.NoError(t, err)
	return client
}

// AzureSAS returns the settings that replace the account's key with a shared access signature. Unlike the key, that
// does not sign a request's headers.
func AzureSAS(t testing.TB) []string {
	t.Helper()
	rights := sas.ContainerPermissions{Read: true, Write: true, Delete: true, List: true}
	signed, err := sas.BlobSignatureValues{
		ContainerName: bucketName, Permissions: rights.String(), ExpiryTime: time.Now().Add(time.Hour),
	}.SignWithSharedKey(azureCredential(t))
	require.NoError(t, err)
	return []string{"AZURE_STORAGE_KEY=", "AZURE_STORAGE_SAS_TOKEN=" + signed.Encode()}
}

func azureCredential(t testing.TB) *container.SharedKeyCredential {
	t.Helper()
	credential, err := container.NewSharedKeyCredential(storetest.AzureAccount, storetest.AzureKey)
	require.NoError(t, err)
	return credential
}
