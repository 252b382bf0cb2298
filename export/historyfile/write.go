package historyfile

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/passphrase"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// errPassphrase is the error for a history with service secrets and no passphrase.
var errPassphrase = fault.Invalid.Errorf("this history has secrets that travel under a passphrase: " +
	"set STATEKEEP_PASSPHRASE, or the header Statekeep-Passphrase")

// Write writes a history, whose entries must be readable in any order. A history that lacks its passphrase or its
// current state is refused before anything is written.
func Write(ctx context.Context, into io.Writer, source stream.Stack, h stream.History, secret string) error {
	if len(h.Index) > 0 {
		if _, err := h.Read(ctx, len(h.Index)-1); err != nil {
			return err
		}
	}
	return WriteFrom(ctx, into, source, h, secret, 0)
}

// WriteFrom writes a history for a reader that has the entries before the index first.
func WriteFrom(
	ctx context.Context, into io.Writer, source stream.Stack, h stream.History, secret string, first int,
) (err error) {
	head := header{
		Format:  format,
		Stack:   source.Name,
		Tool:    source.Tool,
		Place:   source.Place,
		Tags:    h.Tags,
		Index:   h.Index,
		Notes:   h.Notes,
		Omitted: first,
	}
	var key *passphrase.Key
	if h.HasSecrets && first < len(h.Index) {
		key, err = newKey(secret)
		if err != nil {
			return err
		}
		head.Salt = key.Salt()
	}

	lines := json.NewEncoder(into)
	if err := lines.Encode(head); err != nil {
		return err
	}
	for i := first; i < len(h.Index); i++ {
		entry, err := h.Read(ctx, i)
		if err != nil {
			return err
		}
		if err := lines.Encode(lineOf(h.Index[i], entry, key)); err != nil {
			return err
		}
	}
	return nil
}

func newKey(secret string) (*passphrase.Key, error) {
	if secret == "" {
		return nil, errPassphrase
	}
	salt := make([]byte, passphrase.SaltSize)
	rand.Read(salt)
	return passphrase.New(secret, salt)
}

func lineOf(mark stream.Mark, entry stream.Entry, key *passphrase.Key) line {
	l := line{
		Key:      mark.Key,
		Version:  entry.Version,
		State:    compress(entry.State),
		Events:   compress(entry.Events),
		Problems: entry.Problems,
	}
	if entry.State != nil {
		l.Digest = pack.DigestOf(entry.State)
	}
	if entry.Secrets != nil {
		l.Secrets = key.Encrypt(mark.Key, rawjson.Encode(entry.Secrets))
	}
	return l
}

func compress(text []byte) []byte {
	if text == nil {
		return nil
	}
	return zstd.EncodeTo(nil, text)
}
