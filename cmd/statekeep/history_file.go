package main

import (
	"context"
	"fmt"
	"io"

	"github.com/statekeep/statekeep/export/historyfile"
	"github.com/statekeep/statekeep/internal/client"
)

// passphraseVariable has no flag, because other users of a machine can read a command line.
const passphraseVariable = "STATEKEEP_PASSPHRASE"

// exportHistory reads the file as it passes, so that one which would not import is not taken for a success.
func exportHistory(ctx context.Context, p process, server *client.Client, stack string) error {
	passphrase := p.getenv(passphraseVariable)
	file, err := server.ExportHistory(ctx, stack, passphrase)
	if err != nil {
		return err
	}
	defer file.Close()
	bar := &progress{terminal: p.stderr}
	checked, err := historyfile.Check(ctx, io.TeeReader(file, p.stdout), passphrase, func(done, total int) {
		bar.show("exporting", done, total)
	})
	bar.clear()
	if err != nil {
		return fmt.Errorf("the history is incomplete, so do not use it: %w", err)
	}
	writeList(p.stderr, "Problems:", checked.Problems)
	fmt.Fprintf(p.stderr, "Exported %s of %s, and checked each against its digest.\n",
		count(checked.Versions, "version"), stack)
	if len(checked.Problems) > 0 {
		return errIncomplete
	}
	return nil
}

func importHistory(
	ctx context.Context, p process, server *client.Client, stack string, file io.Reader, dryRun bool, to *report,
) error {
	sent := &counted{Reader: file, bar: &progress{terminal: p.stderr}}
	imported, err := server.ImportHistory(ctx, stack, p.getenv(passphraseVariable), sent, dryRun)
	if err != nil {
		return err
	}
	if err := show(to, imported, func(w io.Writer) { writeImportedHistory(w, imported) }); err != nil {
		return err
	}
	if len(imported.Problems) > 0 {
		return errIncomplete
	}
	return nil
}

// counted shows how much has been read.
type counted struct {
	io.Reader
	bar   *progress
	bytes int
}

func (c *counted) Read(into []byte) (int, error) {
	n, err := c.Reader.Read(into)
	c.bytes += n
	c.bar.show("KiB sent", c.bytes>>10, unknownTotal)
	if err != nil {
		c.bar.clear()
	}
	return n, err
}

func writeImportedHistory(w io.Writer, imported client.ImportedHistory) {
	verb := "Imported"
	if imported.DryRun {
		verb = "This was a dry run. It would import"
	}
	if imported.Unchanged {
		fmt.Fprintf(w, "%s has all of this history already.\n", imported.Stack)
	} else {
		fmt.Fprintf(w, "%s %s of %s into %s, with %s under its key.\n",
			verb, count(imported.Versions, "version"), printable(imported.From, ""),
			imported.Stack, count(imported.Secrets, "secret"))
	}
	writeList(w, "Notes:", imported.Notes)
	writeList(w, "Problems:", imported.Problems)
}
