package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// PassphraseHeader holds, percent-encoded, the passphrase that a history's service secrets travel under.
const PassphraseHeader = "Statekeep-Passphrase"

// ImportedHistory says what a history added to a stack.
type ImportedHistory struct {
	Stack string `json:"stack"`
	Tool  string `json:"tool"`
	// From is the stack's name in the file.
	From      string   `json:"from"`
	DryRun    bool     `json:"dryRun"`
	Unchanged bool     `json:"unchanged"`
	Versions  int      `json:"versions"`
	Secrets   int      `json:"secrets"`
	Problems  []string `json:"problems,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

func (c *Client) withPassphrase(passphrase string) *Client {
	with := *c
	with.passphrase = url.PathEscape(passphrase)
	return &with
}

// ExportHistory returns a file with every version of a stack.
func (c *Client) ExportHistory(ctx context.Context, stack, passphrase string) (io.ReadCloser, error) {
	return c.withPassphrase(passphrase).send(ctx, http.MethodGet, pathOf(stack)+"/history", nil)
}

// ImportHistory makes a stack of such a file.
func (c *Client) ImportHistory(ctx context.Context, stack, passphrase string, file io.Reader, dryRun bool) (ImportedHistory, error) {
	path := pathOf(stack) + "/history?dryRun=" + strconv.FormatBool(dryRun)
	return call[ImportedHistory](ctx, c.withPassphrase(passphrase), http.MethodPost, path, file)
}
