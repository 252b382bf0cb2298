package tree

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/textfile"
)

// maxText bounds what a small compressed file can turn into.
const maxText = 2 << 30

// ReadText returns a file's text, however it is compressed and encoded. It fails with [fault.Invalid] if the file
// itself is at fault, and otherwise with an error that may pass.
func ReadText(ctx context.Context, files Tree, file File) ([]byte, error) {
	text, err := ReadStart(ctx, files, file, maxText+1)
	if len(text) > maxText {
		return nil, fault.Invalid.Errorf("it is larger than the limit of %s", humanize.IBytes(maxText))
	}
	return text, err
}

// ReadStart is [ReadText] for no more than size bytes.
func ReadStart(ctx context.Context, files Tree, file File, size int64) ([]byte, error) {
	opened, err := files.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	source := &watchedReader{Reader: opened}
	text, err := decode(source, size)
	switch {
	case source.failure != nil:
		return nil, source.failure
	case err != nil:
		return nil, fault.Invalid.Errorf("its compression is broken: %v", err)
	}
	return text, nil
}

func decode(source io.Reader, size int64) ([]byte, error) {
	reader, err := textfile.NewReader(source)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, size))
}

// A watchedReader remembers a failure to read, which tells a broken connection from a broken file.
type watchedReader struct {
	io.Reader

	failure error
}

func (w *watchedReader) Read(into []byte) (int, error) {
	n, err := w.Reader.Read(into)
	if err != nil && err != io.EOF {
		w.failure = err
	}
	return n, err
}

// Parse reads a file's text with parse, and names the file in any error.
func Parse[T any](ctx context.Context, files Tree, file File, parse func([]byte) (T, error)) (value T, _ error) {
	text, err := ReadText(ctx, files, file)
	if err != nil {
		return value, fmt.Errorf("%s: %w", file, err)
	}
	value, err = parse(text)
	if err != nil {
		return value, fmt.Errorf("%s: %w", file, err)
	}
	return value, nil
}
