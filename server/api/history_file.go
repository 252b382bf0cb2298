package api

import (
	"errors"
	"io"
	"net/url"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/adopt"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

func passphraseOf(x *web.Exchange) (string, error) {
	secret, err := url.PathUnescape(x.Request.Header.Get(client.PassphraseHeader))
	if err != nil {
		return "", fault.Invalid.Errorf("the header %s must be percent-encoded", client.PassphraseHeader)
	}
	return secret, nil
}

func (a adapter) exportHistory(x *web.Exchange) error {
	secret, err := passphraseOf(x)
	if err != nil {
		return err
	}
	return x.Stream("application/x-ndjson", func(body io.Writer) error {
		return a.Exporter.Export(x.Context(), x.Caller, x.StackName(), secret, body)
	})
}

func (a adapter) importHistory(x *web.Exchange) error {
	secret, err := passphraseOf(x)
	if err != nil {
		return err
	}
	dryRun, err := x.QueryFlag("dryRun")
	if err != nil {
		return err
	}
	report, err := a.Importer.Import(x.Context(), x.Caller, adopt.Upload{
		Name:         x.StackName(),
		File:         x.StreamedBody(a.StateLimit()),
		Passphrase:   secret,
		Origin:       x.Origin(),
		MaxStateSize: a.MaxStateSize,
		DryRun:       dryRun,
	})
	if !errors.Is(err, fault.Forbidden) && !errors.Is(err, fault.TooLarge) {
		// Otherwise a client that is still sending would see only a broken connection.
		_, _ = io.Copy(io.Discard, x.Request.Body)
	}
	if err != nil {
		return err
	}
	return web.Reply(x, client.ImportedHistory{
		Stack:     report.Stack,
		Tool:      string(report.Tool),
		From:      report.From,
		DryRun:    dryRun,
		Unchanged: report.Outcome == export.Unchanged,
		Versions:  report.Versions,
		Secrets:   report.Secrets,
		Problems:  report.Problems,
		Notes:     report.Notes,
	})
}
