package historyfile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/statekeep/statekeep/export/internal/passphrase"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/textfile"
)

type reader struct {
	lines *bufio.Scanner
	limit int64
	head  header
	key   *passphrase.Key
	// entriesRead counts the entries that have been read, passed over or omitted.
	entriesRead int
}

// Read returns the stack in a file, which can be opened once. limit bounds each state.
func Read(file io.Reader, secret string, limit int64) (stream.Stack, error) {
	text, err := textfile.NewReader(file)
	if err != nil {
		return stream.Stack{}, fault.Invalid.Errorf("the file's compression is broken: %v", err)
	}
	r := &reader{lines: bufio.NewScanner(text), limit: limit}
	r.lines.Buffer(nil, int(2*limit))
	if err := r.readHeader(); err != nil {
		return stream.Stack{}, err
	}
	if r.head.Salt != "" {
		if secret == "" {
			return stream.Stack{}, errPassphrase
		}
		r.key, err = passphrase.Open(secret, r.head.Salt)
		if err != nil {
			return stream.Stack{}, err
		}
	}
	return stream.Stack{Name: r.head.Stack, Tool: r.head.Tool, Place: r.head.Place, Open: r.open}, nil
}

func (r *reader) readHeader() error {
	text, err := r.nextLine()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &r.head); err != nil || r.head.Format == 0 {
		return fault.Invalid.Errorf(
			"this is not a file from `statekeep export --history`, or its first line is damaged")
	}
	if r.head.Format != format {
		return fault.Invalid.Errorf(
			"the file has format %d and this server knows only %d: run a newer statekeep", r.head.Format, format)
	}
	if r.head.Tool != stack.Pulumi && r.head.Tool != stack.Terraform {
		return fault.Invalid.Errorf("the file is of the unknown tool %.50q", r.head.Tool)
	}
	r.entriesRead = r.head.Omitted
	return nil
}

func (r *reader) open(context.Context) (stream.History, error) {
	return stream.History{Tags: r.head.Tags, Index: r.head.Index, Notes: r.head.Notes, Read: r.read}, nil
}

func (r *reader) nextLine() ([]byte, error) {
	for r.lines.Scan() {
		if text := bytes.TrimSpace(r.lines.Bytes()); len(text) > 0 {
			return text, nil
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return nil, r.errTooLarge()
	}
	if r.head.Format == 0 {
		return nil, fault.Invalid.Wrap(r.lines.Err(), "the file is empty")
	}
	return nil, fault.Invalid.Wrap(r.lines.Err(),
		"the file is cut short: it ends after %d of its %d entries", r.entriesRead, len(r.head.Index))
}

func (r *reader) errTooLarge() error {
	return fault.TooLarge.Errorf("a version is larger than the limit of %s; the server's --max-state-size sets it",
		humanize.IBytes(uint64(max(0, r.limit))))
}

func (r *reader) errDamaged(index int) error {
	return fault.Invalid.Errorf("the file is cut short or damaged, at entry %d of its %d", index+1, len(r.head.Index))
}

func (r *reader) read(_ context.Context, index int) (stream.Entry, error) {
	if index < r.head.Omitted {
		return stream.Entry{}, fault.Conflict.Errorf("the file leaves out entries that the stack lacks: try again")
	}
	l, err := r.skipTo(index)
	if err != nil {
		return stream.Entry{}, err
	}
	entry := stream.Entry{Version: l.Version, Problems: l.Problems}
	entry.State, err = r.decompress(l.State, index)
	if err != nil {
		return entry, err
	}
	hasState := entry.State != nil || l.Digest != ""
	if hasState && pack.DigestOf(entry.State) != l.Digest {
		return entry, r.errDamaged(index)
	}
	entry.Events, err = r.decompress(l.Events, index)
	if err != nil {
		return entry, err
	}
	entry.Secrets, err = r.decrypt(l.Secrets, index)
	return entry, err
}

// skipTo returns the line of an entry that has not been passed yet.
func (r *reader) skipTo(index int) (l line, err error) {
	var text []byte
	for r.entriesRead <= index {
		text, err = r.nextLine()
		if err != nil {
			return line{}, err
		}
		r.entriesRead++
	}
	if err := json.Unmarshal(text, &l); err != nil || l.Key != r.head.Index[index].Key {
		return line{}, r.errDamaged(index)
	}
	return l, nil
}

func (r *reader) decompress(compressed []byte, index int) ([]byte, error) {
	if compressed == nil {
		return nil, nil
	}
	decoder, err := textfile.Zstd.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(decoder, r.limit+1))
	if err != nil {
		return nil, r.errDamaged(index)
	}
	if int64(len(text)) > r.limit {
		return nil, r.errTooLarge()
	}
	return text, nil
}

func (r *reader) decrypt(encrypted string, index int) (stream.Secrets, error) {
	if encrypted == "" {
		return nil, nil
	}
	if r.key == nil {
		return nil, r.errDamaged(index)
	}
	text, opens := r.key.Decrypt(encrypted)
	if !opens {
		return nil, r.errDamaged(index)
	}
	var secrets stream.Secrets
	if err := json.Unmarshal(text, &secrets); err != nil {
		return nil, r.errDamaged(index)
	}
	return secrets, nil
}
