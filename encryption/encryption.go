// Package encryption seals what Statekeep stores, and keeps the ring of keys that it seals with.
//
// A [Provider] wraps the root key, the root key wraps each stack's [Keys], and those derive a fresh key for every
// object and secret. There is nothing to choose: docs/internals/storage-format.md fixes the cipher and the layouts.
package encryption

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"
)

// A Provider wraps and unwraps the root key. Each subpackage is one.
type Provider interface {
	// URL names the provider's key. It is stored and shown, so it holds no credentials.
	URL() string
	// Wrap encrypts key so that it unwraps only with the same label.
	Wrap(ctx context.Context, key []byte, label string) ([]byte, error)
	// Unwrap reverses Wrap.
	Unwrap(ctx context.Context, wrapped []byte, label string) ([]byte, error)
}

// ErrOffline is the error of a provider that can wrap, but whose means to unwrap are kept elsewhere.
var ErrOffline = errors.New("an age recipient cannot open anything: that takes age:///IDENTITY-FILE")

// ErrVersionGone is the error of [Provider.Unwrap] once the service has retired the key version that did the wrapping.
var ErrVersionGone = errors.New("a key version is gone")

// VersionGone returns an [ErrVersionGone] that names the version, and what would bring the version back.
func VersionGone(version, remedy string, cause error) error {
	return fmt.Errorf("%w: it takes %s, so %s (%w)", ErrVersionGone, version, remedy, cause)
}

// A Renewer is a provider whose login expires unless Renew is called every few seconds.
type Renewer interface {
	Renew(ctx context.Context, now time.Time) error
}

const (
	keySize   = 32
	saltSize  = 16
	nonceSize = 12
	tagSize   = 16
	format    = 1
)

// generations holds every generation of one key. The newest seals; all of them open.
type generations struct {
	newest uint32
	keys   map[uint32][]byte
}

func (g *generations) add(generation uint32, key []byte) {
	if g.keys == nil {
		g.keys = map[uint32][]byte{}
	}
	g.keys[generation] = key
	g.newest = max(g.newest, generation)
}

func random(size int) []byte {
	bytes := make([]byte, size)
	rand.Read(bytes)
	return bytes
}

// derive returns the cipher of one object or value. header holds a random salt, so no two share a key.
func derive(parent []byte, purpose string, header []byte) cipher.AEAD {
	key := must(hkdf.Key(sha256.New, parent, nil, purpose+"\x00"+string(header), keySize))
	return must(cipher.NewGCM(must(aes.NewCipher(key))))
}

// must is for calls that fail only on a wrong size, where the size is a constant.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
