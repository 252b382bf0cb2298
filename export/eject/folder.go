package eject

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
)

// A folderSink writes one stack's files. The current state comes last, so a stack is there only once it is whole.
type folderSink struct {
	folder  tree.Folder
	layout  stream.Layout
	entries int
	read    func(ctx context.Context, index int) (stream.Entry, error)
	dryRun  bool
	// existing is the current file that an earlier run wrote, or nil.
	existing []byte
}

func (s *folderSink) write(ctx context.Context, report *export.StackReport) error {
	var current []byte
	for i := range s.entries {
		entry, err := s.read(ctx, i)
		if err != nil {
			return err
		}
		report.Problems = append(report.Problems, entry.Problems...)
		if entry.Secrets != nil {
			report.Secrets = len(entry.Secrets)
		}
		var past []stream.File
		current, past, err = s.render(i, entry)
		if err != nil {
			return err
		}
		lacking := slices.DeleteFunc(past, func(file stream.File) bool { return s.has(file.Key) })
		if len(lacking) > 0 {
			report.Versions++
		}
		if err := s.put(lacking, report); err != nil {
			return err
		}
	}
	if !bytes.Equal(s.existing, current) {
		return s.put(append(s.layout.Beside, stream.File{Key: s.layout.Current, Content: current}), report)
	}
	if report.Versions == 0 {
		report.Outcome = export.Unchanged
		report.Secrets = 0
	}
	return nil
}

// render returns no files for an entry whose state is lost.
func (s *folderSink) render(index int, entry stream.Entry) (current []byte, past []stream.File, _ error) {
	if entry.State == nil {
		return nil, nil, nil
	}
	return s.layout.Render(index, entry)
}

// readExisting returns the folder's current file, or nil. It fails unless that file is one of the stack's own versions.
func (s *folderSink) readExisting(ctx context.Context) ([]byte, error) {
	name := s.folder.Path(s.layout.Current)
	errForeign := fault.Conflict.Errorf("%s holds a state that is none of this stack's versions, "+
		"or is under another passphrase: it is not replaced, so use an empty folder", name)
	if s.has(s.layout.Current+".gz") || s.has(s.layout.Current+".zst") {
		return nil, errForeign
	}
	existing, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for i := s.entries - 1; i >= 0; i-- {
		entry, err := s.read(ctx, i)
		if err != nil {
			return nil, err
		}
		version, _, err := s.render(i, entry)
		if err != nil {
			return nil, err
		}
		if version != nil && bytes.Equal(version, existing) {
			return existing, nil
		}
	}
	return nil, errForeign
}

func (s *folderSink) has(key string) bool {
	_, err := os.Lstat(s.folder.Path(key))
	return err == nil
}

func (s *folderSink) put(files []stream.File, report *export.StackReport) error {
	for _, file := range files {
		report.Bytes += int64(len(file.Content))
		if s.dryRun {
			continue
		}
		if err := writeAndReadBack(s.folder.Path(file.Key), file.Content); err != nil {
			return job.Fatal(err)
		}
	}
	return nil
}

func writeAndReadBack(name string, content []byte) error {
	if err := durable.MkdirAll(filepath.Dir(name)); err != nil {
		return err
	}
	if err := durable.Replace(name, bytes.NewReader(content), 0o600); err != nil {
		return err
	}
	written, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if !bytes.Equal(written, content) {
		return fmt.Errorf("%s does not read back as it was written", name)
	}
	return nil
}
