// Package awskms wraps the root key with a symmetric key in AWS KMS.
package awskms

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/smithy-go"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/awsurl"
	"github.com/statekeep/statekeep/internal/fault"
)

// Scheme starts this provider's URLs.
const Scheme = "awskms://"

const contextParameter = "context_"

// Provider is one KMS key.
type Provider struct {
	url     string
	key     string
	context map[string]string
	client  *kms.Client
}

// Open reads awskms://KEY-ID, awskms://alias/NAME or awskms:///ARN, with the query that Pulumi takes.
func Open(ctx context.Context, address string) (*Provider, error) {
	key, rawQuery, _ := strings.Cut(strings.TrimPrefix(address, Scheme), "?")
	p := &Provider{url: address, key: strings.TrimPrefix(key, "/"), context: map[string]string{}}
	query, err := url.ParseQuery(rawQuery)
	if err != nil || p.key == "" {
		return nil, fault.Invalid.Errorf("an AWS KMS URL looks like awskms://alias/NAME?region=R or awskms:///ARN")
	}
	for name := range query {
		if field, isContext := strings.CutPrefix(name, contextParameter); isContext {
			p.context[field] = awsurl.Take(query, name)
		}
	}
	if named, err := arn.Parse(p.key); err == nil && query.Get("region") == "" {
		query.Set("region", named.Region)
	}
	config, err := awsurl.Load(ctx, query)
	if err != nil {
		return nil, err
	}
	p.client = kms.NewFromConfig(config.Config, func(options *kms.Options) {
		options.BaseEndpoint = config.EndpointOr(options.BaseEndpoint)
	})
	return p, nil
}

// URL implements encryption.Provider.
func (p *Provider) URL() string { return p.url }

// Wrap implements encryption.Provider. The result starts with the ARN of the key that did it, because an alias can
// later point to another.
func (p *Provider) Wrap(ctx context.Context, key []byte, label string) ([]byte, error) {
	answer, err := p.client.Encrypt(ctx, &kms.EncryptInput{
		KeyId:             &p.key,
		Plaintext:         key,
		EncryptionContext: p.contextFor(label),
	})
	if err != nil {
		return nil, err
	}
	return append([]byte(aws.ToString(answer.KeyId)+"\n"), answer.CiphertextBlob...), nil
}

// Unwrap implements encryption.Provider.
func (p *Provider) Unwrap(ctx context.Context, wrapped []byte, label string) ([]byte, error) {
	keyARN, ciphertext, found := bytes.Cut(wrapped, []byte("\n"))
	if !found {
		return nil, errors.New("it was not wrapped by AWS KMS")
	}
	answer, err := p.client.Decrypt(ctx, &kms.DecryptInput{
		KeyId:             new(p.nearest(string(keyARN))),
		CiphertextBlob:    ciphertext,
		EncryptionContext: p.contextFor(label),
	})
	if isGone(err) && p.isInRegion(p.nearest(string(keyARN))) {
		return nil, encryption.VersionGone(string(keyARN), "enable that key, or cancel its deletion", err)
	}
	if err != nil {
		return nil, err
	}
	return answer.Plaintext, nil
}

// isGone reports whether a key is disabled, about to be deleted, or deleted. A key that stays keeps all its material.
func isGone(err error) bool {
	refusal, answered := errors.AsType[smithy.APIError](err)
	codes := []string{"DisabledException", "KMSInvalidStateException", "NotFoundException"}
	return answered && slices.Contains(codes, refusal.ErrorCode())
}

// isInRegion tells a key that is gone from one in another region, which KMS does not find either.
func (p *Provider) isInRegion(keyARN string) bool {
	key, err := arn.Parse(keyARN)
	return err == nil && key.Region == p.client.Options().Region
}

// nearest returns the replica of a multi-Region key in the client's own region, since KMS refuses another's ARN.
func (p *Provider) nearest(keyARN string) string {
	key, err := arn.Parse(keyARN)
	if err != nil || !strings.HasPrefix(key.Resource, "key/mrk-") {
		return keyARN
	}
	key.Region = p.client.Options().Region
	return key.String()
}

func (p *Provider) contextFor(label string) map[string]string {
	fields := maps.Clone(p.context)
	fields["statekeep"] = label
	return fields
}
