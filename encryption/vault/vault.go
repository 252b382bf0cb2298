// Package vault wraps the root key with a key in the Transit engine of HashiCorp Vault.
package vault

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
)

// Scheme starts this provider's URLs.
const Scheme = "hashivault://"

// Provider is one Transit key.
type Provider struct {
	*session
	url, engine, key string
}

// Open reads hashivault://KEY[?engine=MOUNT]. The server and the login come from getenv, as
// docs/reference/settings.md describes.
func Open(address string, getenv func(string) string) (*Provider, error) {
	key, rawQuery, _ := strings.Cut(strings.TrimPrefix(address, Scheme), "?")
	query, err := url.ParseQuery(rawQuery)
	engine := cmp.Or(strings.Trim(query.Get("engine"), "/"), "transit")
	query.Del("engine")
	if err != nil || len(query) > 0 || key == "" || strings.ContainsAny(key, "/:@") {
		return nil, fault.Invalid.Errorf(
			"a Vault URL looks like hashivault://KEY or hashivault://KEY?engine=MOUNT; the server is in VAULT_ADDR")
	}
	session, err := newSession(getenv)
	if err != nil {
		return nil, err
	}
	return &Provider{session: session, url: address, engine: engine, key: key}, nil
}

// URL implements encryption.Provider.
func (p *Provider) URL() string { return p.url }

// Wrap implements encryption.Provider.
func (p *Provider) Wrap(ctx context.Context, key []byte, label string) ([]byte, error) {
	// Encrypting creates a key that is missing, so a typo would seal the store under one that nobody looks after.
	_, err := p.transit(ctx, decrypt, "vault:v1:", label)
	if err != nil && strings.Contains(err.Error(), "key not found") {
		return nil, fmt.Errorf("the key does not exist: make it with `vault write -f %s/keys/%s`", p.engine, p.key)
	}
	ciphertext, err := p.transit(ctx, encrypt, base64.StdEncoding.EncodeToString(key), label)
	return []byte(ciphertext), err
}

// Unwrap implements encryption.Provider.
func (p *Provider) Unwrap(ctx context.Context, wrapped []byte, label string) ([]byte, error) {
	plaintext, err := p.transit(ctx, decrypt, string(wrapped), label)
	if err != nil && strings.Contains(err.Error(), "too old") {
		version, _, _ := strings.Cut(strings.TrimPrefix(string(wrapped), "vault:v"), ":")
		return nil, encryption.VersionGone("version "+version, "lower min_decryption_version to that", err)
	}
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(plaintext)
}

// An operation is a call of the Transit engine, with the fields that hold its input and its output.
type operation struct{ name, input, output string }

var (
	encrypt = operation{name: "encrypt", input: "plaintext", output: "ciphertext"}
	decrypt = operation{name: "decrypt", input: "ciphertext", output: "plaintext"}
)

// transit sends the label twice: Vault enforces associated data, and a derived key also demands a context.
func (p *Provider) transit(ctx context.Context, op operation, input, label string) (string, error) {
	bound := base64.StdEncoding.EncodeToString([]byte(label))
	request := map[string]any{op.input: input, "associated_data": bound, "context": bound}
	answer, err := p.write(ctx, path.Join(p.engine, op.name, p.key), request)
	if err != nil {
		return "", err
	}
	if answer != nil {
		if result, isText := answer.Data[op.output].(string); isText {
			return result, nil
		}
	}
	return "", errors.New("the answer is not from a Transit engine")
}
