package adopt

import (
	"context"
	"io"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/historyfile"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/store"
)

// An Importer takes in the history files that clients send.
type Importer struct{ store *store.Store }

// NewImporter returns the importer of a store.
func NewImporter(into *store.Store) *Importer { return &Importer{store: into} }

// An Upload is one history file, and the stack that it is for.
type Upload struct {
	Name stack.Name
	File io.Reader
	// Passphrase opens the service secrets in the file.
	Passphrase string
	// Origin is the server that the imported states name for their secrets.
	Origin       states.Origin
	MaxStateSize int64
	DryRun       bool
}

// Import makes a stack of a history file, or adds what is new to a stack that an earlier file made.
func (i *Importer) Import(ctx context.Context, caller auth.Caller, upload Upload) (export.StackReport, error) {
	if err := auth.Authorize(ctx, i.store.Catalog, caller, audit.ImportHistory, upload.Name); err != nil {
		return export.StackReport{}, err
	}
	source, err := historyfile.Read(upload.File, upload.Passphrase, upload.MaxStateSize)
	if err != nil {
		return export.StackReport{}, err
	}
	h, err := source.Open(ctx)
	if err != nil {
		return export.StackReport{}, err
	}
	report := export.StackReport{
		Stack:   upload.Name.String(),
		Tool:    source.Tool,
		From:    source.Name.String(),
		Outcome: export.Copied,
	}
	source.Name = upload.Name
	im := &stackImport{
		store:  i.store,
		caller: caller,
		origin: upload.Origin,
		dryRun: upload.DryRun,
		source: source,
		report: &report,
	}
	if err := im.run(ctx, h); err != nil {
		return report, err
	}
	if report.Outcome == export.Copied && source.Tool == stack.Pulumi && stream.MayUseService(im.head) {
		report.Notes = append(report.Notes, configAdvice(im.head))
	}
	return report, nil
}

func configAdvice(head history.Version) string {
	if head.Program.HasSecrets() {
		return "the secrets in its config file open only at the source: " +
			"`pulumi config refresh` writes those of the last update anew"
	}
	return "any secrets in its config file open only at the source: read them there, and set them again here"
}
