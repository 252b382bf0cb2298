package awsurl

import (
	"context"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const retrievalTimeout = time.Minute

// credentials are the SDK's, with a timeout. The SDK has none for STS and its kin, and has every later request wait
// for the one retrieval that hangs, so a provider that was given up on is replaced.
type credentials struct {
	query  url.Values
	loaded atomic.Pointer[aws.Config]
}

func newCredentials(ctx context.Context, query url.Values) (*credentials, error) {
	c := &credentials{query: query}
	return c, c.load(ctx)
}

func (c *credentials) load(ctx context.Context) error {
	config, err := load(ctx, c.query)
	if err == nil {
		c.loaded.Store(&config)
	}
	return err
}

// Retrieve implements [aws.CredentialsProvider].
func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	limited, cancel := context.WithTimeout(ctx, retrievalTimeout)
	defer cancel()
	found, err := c.loaded.Load().Credentials.Retrieve(limited)
	if err != nil && limited.Err() != nil {
		_ = c.load(context.WithoutCancel(ctx)) // If that fails, the next timeout tries again.
	}
	return found, err
}
