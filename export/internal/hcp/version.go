package hcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/hashicorp/go-tfe"

	"github.com/statekeep/statekeep/export/internal/remote"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
)

// A server that has dropped a version's content keeps its entry, with one of these statuses.
const (
	softDeleted        tfe.StateVersionStatus = "backing_data_soft_deleted"
	permanentlyDeleted tfe.StateVersionStatus = "backing_data_permanently_deleted"
)

// versionDetails has the author, which the vendor's type lacks, and a download URL that has not expired.
type versionDetails struct {
	ID           string    `jsonapi:"primary,state-versions"`
	DownloadURL  string    `jsonapi:"attr,hosted-state-download-url"`
	EncryptedURL *string   `jsonapi:"attr,encrypted-state-download-url,omitempty"`
	CreatedBy    *tfe.User `jsonapi:"relation,created-by"`
}

func (c *Client) read(ctx context.Context, listed *tfe.StateVersion) (stream.Entry, error) {
	where := fmt.Sprintf("%s (serial %d)", listed.ID, listed.Serial)
	entry := stream.Entry{Version: stream.TerraformWrite("", listed.CreatedAt)}
	if listed.VCSCommitSHA != "" {
		entry.Version.Program.Environment = map[string]string{history.CommitKey: listed.VCSCommitSHA}
	}
	switch listed.Status {
	case permanentlyDeleted:
		entry.Problems = []string{where + " has been deleted there"}
		return entry, nil
	case softDeleted:
		return entry, stream.Withheld(fmt.Errorf("%s has been deleted there, and can still be restored", where))
	default:
	}

	var status int
	ctx = tfe.ContextWithResponseHeaderHook(ctx, func(answered int, _ http.Header) { status = answered })
	author, text, err := c.download(ctx, listed.ID)
	entry.Version.Author = author
	if err == nil {
		return stream.ServedState(entry.Version, where, text)
	}
	err = fmt.Errorf("%s: %w", where, withoutURL(err))
	if remote.Withholds(status) || errors.Is(err, errOwnKey) || errors.Is(err, errNoDownload) {
		return entry, stream.Withheld(err)
	}
	return entry, err
}

var (
	errOwnKey     = errors.New("it is encrypted under the organization's own key, which only its agents hold")
	errNoDownload = errors.New("the server offers this token no download of it")
)

func (c *Client) download(ctx context.Context, id string) (author string, state []byte, _ error) {
	query := map[string][]string{"include": {"created_by"}}
	route := "state-versions/" + url.PathEscape(id)
	request, err := c.api.NewRequestWithAdditionalQueryParams(http.MethodGet, route, nil, query)
	if err != nil {
		return "", nil, err
	}
	var details versionDetails
	if err := request.Do(ctx, &details); err != nil {
		return "", nil, err
	}
	if details.CreatedBy != nil {
		author = details.CreatedBy.Username
	}
	switch {
	case details.EncryptedURL != nil && *details.EncryptedURL != "":
		return author, nil, errOwnKey
	case details.DownloadURL == "":
		return author, nil, errNoDownload
	}
	state, err = c.api.StateVersions.Download(ctx, details.DownloadURL)
	return author, state, err
}

// withoutURL keeps a signed download URL, which is a secret, out of the report.
func withoutURL(err error) error {
	for {
		failed, hasURL := errors.AsType[*url.Error](err)
		if !hasURL {
			return err
		}
		err = failed.Err
	}
}
