// Package historyfile reads and writes one stack's history as lines of JSON: a header, and then an entry to a line.
// docs/internals/storage-format.md gives the layout.
package historyfile

import (
	"bytes"

	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
)

const format = 1

// header and line are stored format.
type header struct {
	Format int           `json:"statekeepHistory"`
	Stack  stack.Name    `json:"stack"`
	Tool   stack.Tool    `json:"tool"`
	Place  string        `json:"place"`
	Tags   stack.Tags    `json:"tags,omitempty"`
	Index  []stream.Mark `json:"index"`
	Notes  []string      `json:"notes,omitempty"`
	// Omitted counts the first entries of the index that have no line, because the file's reader has them already.
	Omitted int `json:"omitted,omitempty"`
	// Salt is set if any line has secrets.
	Salt string `json:"salt,omitempty"`
}

type line struct {
	Key     string          `json:"key"`
	Version history.Version `json:"version"`
	// State and Events are zstd.
	State  []byte      `json:"state,omitempty"`
	Digest pack.Digest `json:"digest,omitempty"`
	Events []byte      `json:"events,omitempty"`
	// Secrets is the JSON of a [stream.Secrets], encrypted under the passphrase.
	Secrets  string   `json:"secrets,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// Is reports whether text starts like a history file.
func Is(text []byte) bool { return bytes.HasPrefix(text, []byte(`{"statekeepHistory":`)) }
