// Package awsurl reads the query of an s3:// or awskms:// URL as Pulumi users write it. The grammar is gocloud.dev's,
// with the older spellings that Pulumi keeps.
package awsurl

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/logging"
	gocloud "gocloud.dev/aws"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stall"
)

// Config is the SDK's configuration, with credentials from its usual places.
type Config struct {
	aws.Config
	// endpoint is kept apart, since it is only for the one service.
	endpoint string
}

// Load reads a query from which the service has taken its own parameters. It refuses any that it does not know: a
// misspelt endpoint would otherwise send the request to AWS.
func Load(ctx context.Context, query url.Values) (Config, error) {
	plain, err := TakeFlag(query, "disableSSL", "disable_https")
	if err != nil {
		return Config{}, err
	}
	endpoint := withScheme(Take(query, "endpoint"), plain)
	if query.Get("role") == "" {
		query.Del("role") // The library refuses an empty one.
	}

	// With a role, the library forgets fips and dualstack, so the credentials are loaded apart.
	config, err := load(ctx, withoutRole(query))
	if err != nil {
		return Config{}, err
	}
	if endpoint != "" {
		config.Region = cmp.Or(config.Region, "us-east-1") // Other servers need a region only for the signature.
	}
	if config.Region == "" {
		return Config{}, fault.Invalid.Errorf("no AWS region is set: add ?region=… to the URL, or set AWS_REGION")
	}
	if !aws.IsCredentialsProvider(config.Credentials, aws.AnonymousCredentials{}) || query.Has("role") {
		query.Set("region", config.Region)
		config.Credentials, err = newCredentials(ctx, query)
		if err != nil {
			return Config{}, err
		}
	}
	config.Logger = logging.Nop{}
	client, hasCertificates := config.HTTPClient.(*awshttp.BuildableClient)
	if !hasCertificates {
		client = awshttp.NewBuildableClient()
	}
	// The SDK's read timeout also runs during an upload, and would end a long one.
	config.HTTPClient = client.WithReadTimeout(0).WithTransportOptions(stall.ForOneHost).Freeze()
	return Config{Config: config, endpoint: endpoint}, nil
}

func load(ctx context.Context, query url.Values) (aws.Config, error) {
	config, err := gocloud.V2ConfigFromURLParams(ctx, query)
	if err != nil {
		return config, fault.Invalid.Errorf("%.300v", err)
	}
	return config, nil
}

func withoutRole(query url.Values) url.Values {
	rest := maps.Clone(query)
	maps.DeleteFunc(rest, func(name string, _ []string) bool {
		return strings.HasPrefix(name, "role") || name == "web_identity_token_file"
	})
	return rest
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

// EndpointOr returns the URL's endpoint for a service's options. If the URL has none, it returns otherwise.
func (c Config) EndpointOr(otherwise *string) *string {
	if c.endpoint == "" {
		return otherwise
	}
	return &c.endpoint
}

// Take removes a parameter from the query, and returns its value.
func Take(query url.Values, name string) string {
	value := query.Get(name)
	query.Del(name)
	return value
}

// TakeFlag is [Take] for a parameter that is true or false. The first of its spellings that is there decides.
func TakeFlag(query url.Values, spellings ...string) (bool, error) {
	var first string
	for _, name := range spellings {
		value := Take(query, name)
		first = cmp.Or(first, value)
	}
	isSet, err := strconv.ParseBool(cmp.Or(first, "false"))
	if err != nil {
		return false, fault.Invalid.Errorf("%s must be true or false", strings.Join(spellings, " or "))
	}
	return isSet, nil
}
