// Package keyfile wraps the root key with a key that is kept in a file, as 64 hex digits.
package keyfile

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/textfile"
)

const (
	keySize     = 32
	maxFileSize = 4096
)

// Provider is the key in one file.
type Provider struct {
	path   string
	cipher cipher.AEAD
}

// Create writes a new key, readable only by its owner. It never replaces a file.
func Create(path string) error {
	key := make([]byte, keySize)
	rand.Read(key)
	return durable.Create(path, strings.NewReader(hex.EncodeToString(key)+"\n"))
}

// Open reads a key file. White space around the digits is ignored.
func Open(path string) (*Provider, error) {
	key, err := readKey(path)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &Provider{path: path, cipher: aead}, nil
}

func readKey(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	if err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	digits := bytes.TrimSpace(textfile.Decode(content))
	if bytes.Contains(digits, []byte("AGE-SECRET-KEY-")) {
		return nil, fmt.Errorf("%s is an age identity, whose URL starts with age:// and not file://", path)
	}
	key, err := hex.DecodeString(string(digits))
	if _, notHex := errors.AsType[hex.InvalidByteError](err); notHex {
		return nil, fmt.Errorf("the key file %s must hold 64 hex digits, and holds other characters", path)
	}
	if len(digits) != 2*keySize {
		return nil, fmt.Errorf("the key file %s must hold 64 hex digits, and holds %d", path, len(digits))
	}
	return key, nil
}

// URL returns the URL of the key file at path.
func URL(path string) string { return "file://" + filepath.ToSlash(path) }

// URL implements encryption.Provider.
func (p *Provider) URL() string { return URL(p.path) }

// Wrap implements encryption.Provider.
func (p *Provider) Wrap(_ context.Context, key []byte, label string) ([]byte, error) {
	return p.cipher.Seal(nil, nil, key, []byte(label)), nil
}

// Unwrap implements encryption.Provider.
func (p *Provider) Unwrap(_ context.Context, wrapped []byte, label string) ([]byte, error) {
	key, err := p.cipher.Open(nil, nil, wrapped, []byte(label))
	if err != nil {
		return nil, errors.New("it was wrapped with another key")
	}
	return key, nil
}
