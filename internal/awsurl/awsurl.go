// Package awsurl reads the query of an s3:// or awskms:// URL as Pulumi users write it.
package awsurl

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stall"
)

// stallTimeout ends a call whose server has gone silent. The SDK would wait for ever.
const stallTimeout = time.Minute

// Settings are the parameters that every AWS service takes.
type Settings struct {
	Region, Profile, Role, Endpoint string
	FIPS, DualStack                 bool
}

var shared = []string{
	"region", "profile", "role", "endpoint", "awssdk", "disableSSL", "disable_https", "fips", "dualstack",
}

// Parse reads the shared parameters. It refuses any other that isOwn does not claim: a misspelt endpoint would
// otherwise send the request to AWS.
func Parse(query url.Values, isOwn func(name string) bool) (Settings, error) {
	for name := range query {
		if !slices.Contains(shared, name) && !isOwn(name) {
			return Settings{}, fault.Invalid.Errorf("unknown parameter %.50q", name)
		}
	}
	plain, err := Flag(query, "disableSSL", "disable_https")
	if err != nil {
		return Settings{}, err
	}
	fips, err := Flag(query, "fips")
	if err != nil {
		return Settings{}, err
	}
	dualStack, err := Flag(query, "dualstack")
	if err != nil {
		return Settings{}, err
	}
	return Settings{
		Region:    query.Get("region"),
		Profile:   query.Get("profile"),
		Role:      query.Get("role"),
		Endpoint:  withScheme(query.Get("endpoint"), plain),
		FIPS:      fips,
		DualStack: dualStack,
	}, nil
}

// withScheme lets disableSSL choose only where the endpoint has no scheme of its own.
func withScheme(endpoint string, plain bool) string {
	switch {
	case endpoint == "":
		return ""
	case strings.Contains(endpoint, "://"):
		return endpoint
	case plain:
		return "http://" + endpoint
	default:
		return "https://" + endpoint
	}
}

// Flag reads a parameter that is true or false, under any of its spellings.
func Flag(query url.Values, spellings ...string) (bool, error) {
	for _, name := range spellings {
		if query.Has(name) {
			value, err := strconv.ParseBool(query.Get(name))
			if err != nil {
				return false, fault.Invalid.Errorf("%s must be true or false", name)
			}
			return value, nil
		}
	}
	return false, nil
}

// Load returns the SDK's configuration, with credentials from its usual places. The endpoint is not in it, since it is
// only for the one service.
func (s Settings) Load(ctx context.Context) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.Region),
		config.WithSharedConfigProfile(s.Profile),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithReadTimeout(stallTimeout)),
		config.WithLogger(logging.Nop{}),
	}
	if s.FIPS {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if s.DualStack {
		options = append(options, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return loaded, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	// The SDK's read timeout suits only credentials: it also runs during an upload, and would end a long one.
	if client, isOurs := loaded.HTTPClient.(*awshttp.BuildableClient); isOurs {
		tune := func(transport *http.Transport) {
			stall.Limit(transport, stallTimeout)
			transport.MaxIdleConnsPerHost = transport.MaxIdleConns // All requests go to one host.
		}
		loaded.HTTPClient = client.WithReadTimeout(0).WithTransportOptions(tune).Freeze()
	}
	if s.Endpoint != "" {
		loaded.Region = cmp.Or(loaded.Region, "us-east-1") // Other servers need a region only for the signature.
	}
	if loaded.Region == "" {
		return loaded, fault.Invalid.Errorf("no AWS region is set: add ?region=… to the URL, or set AWS_REGION")
	}
	if s.Role != "" {
		loaded.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), s.Role))
	}
	return loaded, nil
}

// BaseEndpoint returns the URL's endpoint for a service's options. If the URL has none, it returns otherwise.
func (s Settings) BaseEndpoint(otherwise *string) *string {
	if s.Endpoint == "" {
		return otherwise
	}
	return &s.Endpoint
}
