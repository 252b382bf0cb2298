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
	im, err := i.run(ctx, caller, upload)
	if err != nil {
		return export.StackReport{}, err
	}
	if im.report.Outcome == export.Copied && im.mayUseService() {
		im.report.Notef("%s", configAdvice(im.head))
	}
	return *im.report, nil
}

// An Arrival is what came of an upload from the command adopt.
type Arrival struct {
	Report export.StackReport
	// MayUseService is set if the stack's config file can have secrets under a server's key.
	MayUseService bool
}

// Adopt is [Importer.Import] for the command adopt, which sees to the config files by itself.
func (i *Importer) Adopt(ctx context.Context, caller auth.Caller, upload Upload) (Arrival, error) {
	im, err := i.run(ctx, caller, upload)
	if err != nil {
		return Arrival{}, err
	}
	return Arrival{Report: *im.report, MayUseService: im.mayUseService()}, nil
}

// A Plan says what a store wants of a history.
type Plan struct {
	// Exists is set if the store has a stack of that name.
	Exists bool
	// FirstNew is the index of the first entry to send.
	FirstNew int
}

// Plan reads only the header of a history file.
func (i *Importer) Plan(ctx context.Context, caller auth.Caller, upload Upload) (Plan, error) {
	im, h, err := i.open(ctx, caller, upload)
	if err != nil {
		return Plan{}, err
	}
	if err := im.findTarget(ctx, h); err != nil {
		return Plan{}, err
	}
	return Plan{Exists: im.exists, FirstNew: im.overlap.firstNew}, nil
}

// Adopted lists the stacks that came from other backends, as far as the caller may read them.
func (i *Importer) Adopted(ctx context.Context, caller auth.Caller) ([]Adopted, error) {
	if err := i.store.Inspect.Admit(ctx, caller, audit.ListStacks); err != nil {
		return nil, err
	}
	return adoptedIn(ctx, i.store, caller)
}

func (i *Importer) run(ctx context.Context, caller auth.Caller, upload Upload) (*stackImport, error) {
	im, h, err := i.open(ctx, caller, upload)
	if err != nil {
		return nil, err
	}
	return im, im.run(ctx, h)
}

func (i *Importer) open(ctx context.Context, caller auth.Caller, upload Upload) (*stackImport, stream.History, error) {
	if err := auth.Authorize(ctx, i.store.Catalog, caller, audit.ImportHistory, upload.Name); err != nil {
		return nil, stream.History{}, err
	}
	source, err := historyfile.Read(upload.File, upload.Passphrase, upload.MaxStateSize)
	if err != nil {
		return nil, stream.History{}, err
	}
	report := &export.StackReport{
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
		report: report,
	}
	h, err := source.Open(ctx)
	return im, h, err
}

func configAdvice(head history.Version) string {
	if head.Program.HasSecrets() {
		return "the secrets in its config file open only at the source: " +
			"`pulumi config refresh` writes those of the last update anew"
	}
	return "any secrets in its config file open only at the source: read them there, and set them again here"
}
