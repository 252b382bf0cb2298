// Package agekey wraps the root key for an age recipient, whose identity can stay offline until the day it is needed.
package agekey

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/textfile"
)

// Scheme starts this provider's URLs.
const Scheme = "age://"

// Provider is a recipient, and if it came from an identity file, the means to unwrap.
type Provider struct {
	name       string
	recipient  age.Recipient
	identities []age.Identity
}

// ForRecipient returns a provider that can only wrap.
func ForRecipient(recipient string) (*Provider, error) {
	parsed, err := age.ParseRecipients(strings.NewReader(recipient))
	if err != nil || len(parsed) != 1 {
		// The error does not quote the recipient, which may be the secret identity by mistake.
		return nil, fault.Invalid.Errorf(
			"an age URL is age://RECIPIENT, where that starts with age1, or age:///IDENTITY-FILE")
	}
	return &Provider{name: strings.TrimSpace(recipient), recipient: parsed[0]}, nil
}

// OpenIdentity reads a file from age-keygen. It wraps for the first identity there, and unwraps with any.
func OpenIdentity(path string) (*Provider, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the age identity: %w", err)
	}
	lines := strings.Split(string(textfile.Decode(text)), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	identities, err := age.ParseIdentities(strings.NewReader(strings.Join(lines, "\n")))
	if err != nil {
		return nil, fmt.Errorf(
			"%s must hold a line that starts with AGE-SECRET-KEY-, as age-keygen writes it, and only comments beside",
			path)
	}
	var recipient string
	switch identity := identities[0].(type) {
	case *age.X25519Identity:
		recipient = identity.Recipient().String()
	case *age.HybridIdentity:
		recipient = identity.Recipient().String()
	}
	provider, err := ForRecipient(recipient)
	if err != nil {
		return nil, err
	}
	provider.identities = identities
	return provider, nil
}

// URL implements encryption.Provider. It names the recipient, so that a rotation needs no identity.
func (p *Provider) URL() string { return Scheme + p.name }

// Wrap implements encryption.Provider. age has no associated data, so the label is the first line of the content.
func (p *Provider) Wrap(_ context.Context, key []byte, label string) ([]byte, error) {
	var wrapped bytes.Buffer
	writer, err := age.Encrypt(&wrapped, p.recipient)
	if err != nil {
		return nil, err
	}
	if _, err := writer.Write(append([]byte(label+"\n"), key...)); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return wrapped.Bytes(), nil
}

// Unwrap implements encryption.Provider.
func (p *Provider) Unwrap(_ context.Context, wrapped []byte, label string) ([]byte, error) {
	if p.identities == nil {
		return nil, encryption.ErrOffline
	}
	reader, err := age.Decrypt(bytes.NewReader(wrapped), p.identities...)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(reader)
	key, labelled := bytes.CutPrefix(content, []byte(label+"\n"))
	if err != nil || !labelled {
		return nil, errors.New("it is damaged, or was wrapped for another purpose")
	}
	return key, nil
}
