package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	azureobject "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"

	"github.com/statekeep/statekeep/internal/azureerror"
	"github.com/statekeep/statekeep/internal/stall"
)

// snapshotMark starts the ID of a version that is a snapshot. Terraform takes those where it is asked to.
const snapshotMark = "snapshot "

const oneAccount = "To reach several accounts, use an identity in Entra instead"

// errBadSignature takes the place of the parser's error, which would quote the signature.
var errBadSignature = errors.New("the SAS token or the connection string has a character that no URL may have")

// azure is the [cloud] of Azure Blob Storage.
type azure struct {
	client  *container.Client
	objects *blob.Bucket
}

func openAzure(ctx context.Context, name string, query url.Values) (*blob.Bucket, cloud, error) {
	opener := azureblob.URLOpener{
		MakeClient:        newAzureClient,
		ServiceURLOptions: *azureblob.NewDefaultServiceURLOptions(),
	}
	// Azure's tools print the token with a question mark.
	opener.ServiceURLOptions.SASToken = strings.TrimPrefix(setting("AZURE_STORAGE_SAS_TOKEN"), "?")
	account := query.Get("storage_account")
	if account == "" && opener.ServiceURLOptions.AccountName == "" {
		return nil, nil, errors.New("no account is named: add ?storage_account=NAME, or set AZURE_STORAGE_ACCOUNT")
	}
	if keyOwner := setting("AZURE_STORAGE_ACCOUNT"); hasAccountKey() && account != "" && account != keyOwner {
		return nil, nil, fmt.Errorf("AZURE_STORAGE_KEY is for the account %s. %s", keyOwner, oneAccount)
	}
	objects, err := opener.OpenBucketURL(ctx, &url.URL{Scheme: azureblob.Scheme, Host: name, RawQuery: query.Encode()})
	if err != nil {
		return nil, nil, err
	}
	var client *container.Client
	objects.As(&client)
	if _, err := url.Parse(client.URL()); err != nil {
		return nil, nil, errBadSignature
	}
	if account != "" && !isInAccount(client, account) {
		return nil, nil, fmt.Errorf("the connection string is for another account than %s. %s", account, oneAccount)
	}
	return objects, azure{client: client, objects: objects}, nil
}

func hasAccountKey() bool {
	return setting("AZURE_STORAGE_ACCOUNT") != "" && setting("AZURE_STORAGE_KEY") != ""
}

// isInAccount keeps a backup that was meant for another account from landing beside the data.
func isInAccount(client *container.Client, account string) bool {
	address, _, _ := strings.Cut(client.URL(), "?")
	return strings.Contains(address, "//"+account+".") || strings.Contains(address, "/"+account+"/")
}

// newAzureClient takes the credentials that [azureblob.NewDefaultClient] would. That client cannot be given a timeout.
func newAzureClient(service azureblob.ServiceURL, name azureblob.ContainerName) (*container.Client, error) {
	address, err := url.JoinPath(string(service), string(name))
	if err != nil {
		return nil, errBadSignature
	}
	options := &container.ClientOptions{ClientOptions: policy.ClientOptions{
		Transport: discreet{stall.NewTransport()},
		Retry: policy.RetryOptions{
			MaxRetries: attempts - 1, RetryDelay: longestPause / 4, MaxRetryDelay: longestPause,
		},
	}}
	connection := cmp.Or(setting("AZURE_STORAGE_CONNECTION_STRING"), setting("AZURE_STORAGEBLOB_CONNECTIONSTRING"))
	switch {
	case hasAccountKey():
		credential, err := container.NewSharedKeyCredential(
			setting("AZURE_STORAGE_ACCOUNT"), setting("AZURE_STORAGE_KEY"))
		if err != nil {
			return nil, fmt.Errorf("AZURE_STORAGE_KEY: %w", err)
		}
		return container.NewClientWithSharedKeyCredential(address, credential, options)
	case setting("AZURE_STORAGE_SAS_TOKEN") != "": // The token is in the address.
		return container.NewClientWithNoCredential(address, options)
	case connection != "":
		return container.NewClientFromConnectionString(connection, string(name), options)
	}
	credential, err := azidentity.NewDefaultAzureCredential(
		&azidentity.DefaultAzureCredentialOptions{ClientOptions: policy.ClientOptions{Transport: options.Transport}})
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, options)
}

// discreet sends requests without an [http.Client], whose errors would quote the signature in the URL.
type discreet struct{ http.RoundTripper }

func (d discreet) Do(request *http.Request) (*http.Response, error) { return d.RoundTrip(request) }

func (azure) beforeWrite(func(any) bool, int64) error { return nil }

func (a azure) read(ctx context.Context, key, version string) (io.ReadCloser, error) {
	if version == "" {
		return a.objects.NewReader(ctx, key, nil)
	}
	object, err := a.versionOf(key, version)
	if err != nil {
		return nil, err
	}
	answer, err := object.DownloadStream(ctx, nil)
	return answer.Body, err
}

func (a azure) versionOf(key, version string) (*azureobject.Client, error) {
	object := a.client.NewBlobClient(key)
	if snapshot, isSnapshot := strings.CutPrefix(version, snapshotMark); isSnapshot {
		return object.WithSnapshot(snapshot)
	}
	return object.WithVersionID(version)
}

func (a azure) earlierVersions(ctx context.Context, key string) ([]Version, error) {
	var versions []Version
	include := container.ListBlobsInclude{Versions: true, Snapshots: true}
	pages := a.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &key, Include: include})
	for pages.More() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Segment.BlobItems {
			if id := earlierVersionID(item); id != "" && valueOf(item.Name) == key {
				versions = append(versions, Version{ID: id, Modified: valueOf(item.Properties.LastModified)})
			}
		}
	}
	// Both kinds of ID are times, and finer ones than those of the last change.
	slices.SortFunc(versions, func(a, b Version) int {
		return strings.Compare(strings.TrimPrefix(a.ID, snapshotMark), strings.TrimPrefix(b.ID, snapshotMark))
	})
	return versions, nil
}

// earlierVersionID returns the empty string for the current version.
func earlierVersionID(item *container.BlobItem) string {
	switch {
	case valueOf(item.Snapshot) != "":
		return snapshotMark + *item.Snapshot
	case valueOf(item.IsCurrentVersion):
		return ""
	default:
		return valueOf(item.VersionID)
	}
}

func (azure) refusalIn(err error) *refusal {
	if status, isDenied := azureerror.OfSignIn(err); isDenied {
		const remedy = "set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or give this program an identity in Entra"
		return &refusal{status: status, remedy: remedy, cause: azureerror.OneLine(err)}
	}
	said, answered := errors.AsType[*azcore.ResponseError](err)
	if !answered {
		return nil
	}
	refused := &refusal{status: said.StatusCode, cause: azureerror.OneLine(err)}
	switch bloberror.Code(said.ErrorCode) {
	case bloberror.BlobNotFound:
		refused.meaning = noSuchKey
	case bloberror.BlobAlreadyExists, bloberror.ConditionNotMet:
		refused.meaning = keyTaken
	case bloberror.BlobArchived:
		refused.remedy = restoreArchived
	default:
	}
	return refused
}

func isLeased(object *blob.ListObject) bool {
	var item container.BlobItem
	return object.As(&item) && valueOf(item.Properties.LeaseState) == lease.StateTypeLeased
}

func isAzureDirectory(object *blob.ListObject) bool {
	var item container.BlobItem
	return object.As(&item) && valueOf(item.Properties.ResourceType) == "directory"
}

// valueOf reads an optional field of the SDK's.
func valueOf[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}
