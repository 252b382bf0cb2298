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

// receive calls take with the request's history file.
func (a adapter) receive(x *web.Exchange, take func(adopt.Upload) error) error {
	secret, err := passphraseOf(x)
	if err != nil {
		return err
	}
	dryRun, err := x.QueryFlag("dryRun")
	if err != nil {
		return err
	}
	err = take(adopt.Upload{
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
	return err
}

func importedOf(report export.StackReport, upload adopt.Upload) client.ImportedHistory {
	return client.ImportedHistory{
		Stack:     report.Stack,
		Tool:      string(report.Tool),
		From:      report.From,
		DryRun:    upload.DryRun,
		Unchanged: report.Outcome == export.Unchanged,
		Versions:  report.Versions,
		Secrets:   report.Secrets,
		Problems:  report.Problems,
		Notes:     report.Notes,
	}
}

func (a adapter) importHistory(x *web.Exchange) error {
	var imported client.ImportedHistory
	err := a.receive(x, func(upload adopt.Upload) error {
		report, err := a.Importer.Import(x.Context(), x.Caller, upload)
		imported = importedOf(report, upload)
		return err
	})
	if err != nil {
		return err
	}
	return web.Reply(x, imported)
}

func (a adapter) adopt(x *web.Exchange) error {
	var adoption client.Adoption
	err := a.receive(x, func(upload adopt.Upload) error {
		arrival, err := a.Importer.Adopt(x.Context(), x.Caller, upload)
		adoption = client.Adoption{Imported: importedOf(arrival.Report, upload), MayUseService: arrival.MayUseService}
		return err
	})
	if err != nil {
		return err
	}
	return web.Reply(x, adoption)
}

func (a adapter) planAdoption(x *web.Exchange) error {
	var plan adopt.Plan
	err := a.receive(x, func(upload adopt.Upload) (err error) {
		plan, err = a.Importer.Plan(x.Context(), x.Caller, upload)
		return err
	})
	if err != nil {
		return err
	}
	return web.Reply(x, client.AdoptionPlan{Exists: plan.Exists, FirstNew: plan.FirstNew})
}

func (a adapter) listAdopted(x *web.Exchange) error {
	adopted, err := a.Importer.Adopted(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, client.AdoptedList{Stacks: convert(adopted, func(one adopt.Adopted) client.AdoptedStack {
		return client.AdoptedStack{
			Name: one.Name.String(), Deleted: one.Deleted, Place: one.Source.Place, Key: one.Source.Key,
		}
	})})
}
