package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/internal/textfile"
)

// A Certificate follows a pair of PEM files, so that a renewal needs no restart and no signal.
type Certificate struct {
	chainFile, keyFile string

	mutex      sync.Mutex
	chain, key []byte // as last read, usable or not
	current    *tls.Certificate
}

// LoadCertificate reads a certificate chain and its key.
func LoadCertificate(chainFile, keyFile string) (*Certificate, error) {
	c := &Certificate{chainFile: chainFile, keyFile: keyFile}
	_, err := c.reload()
	return c, err
}

// reload keeps the current pair if the files do not make a pair, as between the two writes of a renewal. It reports a
// change or an error only once, until the files change again.
func (c *Certificate) reload() (changed bool, _ error) {
	chain, chainErr := os.ReadFile(c.chainFile)
	key, keyErr := os.ReadFile(c.keyFile)
	if c.current != nil && bytes.Equal(chain, c.chain) && bytes.Equal(key, c.key) {
		return false, nil
	}
	c.chain = chain
	c.key = key
	if err := errors.Join(chainErr, keyErr); err != nil {
		return false, err
	}
	pair, err := tls.X509KeyPair(textfile.Decode(chain), textfile.Decode(key))
	if err != nil {
		return false, fmt.Errorf("%s and %s are not a certificate and its unencrypted key, in PEM: %w",
			c.chainFile, c.keyFile, err)
	}
	c.current = &pair
	return true, nil
}

// config offers only HTTP/1.1. On a shared HTTP/2 connection, an upload that waits for memory would hold up the
// renewal of a lease.
func (c *Certificate) config(log zerolog.Logger) *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.newest(log), nil },
	}
}

func (c *Certificate) newest(log zerolog.Logger) *tls.Certificate {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	changed, err := c.reload()
	if err != nil {
		log.Error().Err(err).Msg("the certificate was not reloaded, and the one before is still served")
	}
	if changed {
		log.Info().Time("expires", c.current.Leaf.NotAfter).Msg("the certificate was reloaded")
	}
	return c.current
}
