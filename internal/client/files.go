package client

import (
	"context"
	"fmt"
	"io"
	"net/url"
)

// PassphraseHeader holds, percent-encoded, the passphrase that a history's service secrets travel under.
const PassphraseHeader = "Statekeep-Passphrase"

// Export writes a state: a version, a refused write, or if both are zero the current one.
func (c *Client) Export(ctx context.Context, name string, version int, refused string, into io.Writer) error {
	state, err := c.GetState(ctx, name, GetStateParams{Version: unlessZero(version), Refused: refused})
	if err != nil {
		return err
	}
	defer state.Close()
	if _, err := io.Copy(into, state); err != nil {
		return fmt.Errorf("the state is incomplete, so do not use it: %w", err)
	}
	return nil
}

// ExportHistory returns a file with every version of a stack.
func (c *Client) ExportHistory(ctx context.Context, name, passphrase string) (io.ReadCloser, error) {
	return c.GetHistoryFile(ctx, name, GetHistoryFileParams{StatekeepPassphrase: encodePassphrase(passphrase)})
}

// ImportHistory makes a stack of a file from [Client.ExportHistory].
func (c *Client) ImportHistory(
	ctx context.Context, name, passphrase string, file io.Reader, dryRun bool,
) (ImportedHistory, error) {
	params := PostHistoryFileParams{DryRun: dryRun, StatekeepPassphrase: encodePassphrase(passphrase)}
	return c.PostHistoryFile(ctx, name, params, file)
}

// Adopt sends a history file that was made of another backend's stack.
func (c *Client) Adopt(ctx context.Context, name, passphrase string, file io.Reader, dryRun bool) (Adoption, error) {
	params := PostAdoptionParams{DryRun: dryRun, StatekeepPassphrase: encodePassphrase(passphrase)}
	return c.PostAdoption(ctx, name, params, file)
}

func encodePassphrase(passphrase string) *string {
	return unlessZero(url.PathEscape(passphrase))
}
