package eject

import (
	"context"
	"io"

	"github.com/statekeep/statekeep/export/historyfile"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// An Exporter writes the history files that clients ask for.
type Exporter struct{ store *store.Store }

// NewExporter returns the exporter of a store.
func NewExporter(from *store.Store) *Exporter { return &Exporter{store: from} }

// Export writes a stack's history file. The stack's service secrets travel under secret, which is a passphrase.
func (e *Exporter) Export(
	ctx context.Context, caller auth.Caller, name stack.Name, secret string, into io.Writer,
) error {
	source, err := openStack(ctx, e.store, caller, name)
	if err != nil {
		return err
	}
	row := source.opened.Row
	described := stream.Stack{Name: row.Name, Tool: row.Tool, Place: "stack " + row.ID.String()}
	return historyfile.Write(ctx, into, described, source.history(), secret)
}

// OpenHistory returns a stack's history, for a job that takes it straight to another store.
func OpenHistory(ctx context.Context, from *store.Store, caller auth.Caller, name stack.Name) (stream.History, error) {
	source, err := openStack(ctx, from, caller, name)
	if err != nil {
		return stream.History{}, err
	}
	return source.history(), nil
}
