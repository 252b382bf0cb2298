package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/export/tree"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
)

// A folderSink writes one stack's files. The current state comes last, so a stack is there only once it is whole.
type folderSink struct {
	folder  tree.Folder
	layout  stream.Layout
	entries int
	read    func(ctx context.Context, index int, report *StackReport) (stream.Entry, error)
	dryRun  bool
	// found is what [folderSink.existing] returned.
	found []byte
}

func (s folderSink) write(ctx context.Context, report *StackReport) (err error) {
	var current []byte
	for i := range s.entries {
		var kept []stream.File
		if current, kept, err = s.render(ctx, i, report); err != nil {
			return err
		}
		kept = slices.DeleteFunc(kept, func(file stream.File) bool { return s.has(file.Key) })
		if err := s.put(report, kept...); err != nil {
			return err
		}
		report.Versions += min(1, len(kept))
	}
	if !bytes.Equal(s.found, current) {
		return s.put(report, append(s.layout.Beside, stream.File{Key: s.layout.Current, Content: current})...)
	}
	if report.Versions == 0 {
		report.Outcome, report.Secrets = Unchanged, 0
	}
	return nil
}

func (s folderSink) render(ctx context.Context, index int, report *StackReport) (current []byte, kept []stream.File, _ error) {
	entry, err := s.read(ctx, index, report)
	if err != nil || entry.State == nil {
		return nil, nil, err
	}
	return s.layout.Render(index, entry)
}

// existing returns the current file, or nil. It fails unless that is one of the stack's own versions.
func (s folderSink) existing(ctx context.Context) ([]byte, error) {
	path := s.folder.Path(s.layout.Current)
	foreign := fault.Conflict.Errorf("%s holds a state that is none of this stack's versions, or is under another passphrase: "+
		"it is not replaced, so use an empty folder", path)
	if s.has(s.layout.Current+".gz") || s.has(s.layout.Current+".zst") {
		return nil, foreign
	}
	existing, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for i := s.entries - 1; err == nil && i >= 0; i-- {
		var version []byte
		if version, _, err = s.render(ctx, i, &StackReport{}); version != nil && bytes.Equal(version, existing) {
			return existing, nil
		}
	}
	return nil, cmp.Or(err, foreign)
}

func (s folderSink) has(key string) bool {
	_, err := os.Lstat(s.folder.Path(key))
	return err == nil
}

// put reads each file back.
func (s folderSink) put(report *StackReport, files ...stream.File) error {
	for _, file := range files {
		if report.Bytes += int64(len(file.Content)); s.dryRun {
			continue
		}
		path := s.folder.Path(file.Key)
		if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
			return fatal(err)
		}
		if err := durable.Replace(path, bytes.NewReader(file.Content), 0o600); err != nil {
			return fatal(err)
		}
		if written, err := os.ReadFile(path); err != nil || !bytes.Equal(written, file.Content) {
			return fatal(cmp.Or(err, fmt.Errorf("%s does not read back as it was written", path)))
		}
	}
	return nil
}
