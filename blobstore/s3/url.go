package s3

import (
	"net/url"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/awsurl"
	"github.com/statekeep/statekeep/internal/fault"
)

// Address is a place in a bucket, and how to reach it.
type Address struct {
	awsurl.Settings

	Bucket string
	// Prefix starts every key. It is empty or ends in a slash.
	Prefix                string
	PathStyle, Accelerate bool
	// Encryption and EncryptionKey ask the server for its own encryption, on top of ours.
	Encryption, EncryptionKey string
}

// The checksum parameters are accepted and ignored: see [Store.Put].
var parameters = []string{
	"s3ForcePathStyle", "use_path_style", "hostname_immutable", "accelerate", "prefix", "ssetype", "kmskeyid",
	"request_checksum_calculation", "response_checksum_validation",
}

// Parse reads s3://BUCKET[/PATH][?…], as Pulumi users write it.
func Parse(text string) (Address, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "s3" || parsed.Host == "" || parsed.Port() != "" {
		return Address{}, fault.Invalid.Errorf(
			"an S3 URL looks like s3://BUCKET/PATH?region=R, with endpoint=HOST:PORT for another server")
	}
	if parsed.User != nil {
		return Address{}, fault.Invalid.Errorf(
			"an S3 URL takes no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return Address{}, fault.Invalid.Errorf("the query cannot be read: %v", err)
	}
	address := Address{
		Bucket:        parsed.Host,
		Encryption:    strings.Replace(strings.ToLower(query.Get("ssetype")), "aes256", "AES256", 1),
		EncryptionKey: query.Get("kmskeyid"),
	}
	for _, part := range []string{query.Get("prefix"), parsed.Path} {
		if folder := strings.Trim(part, "/"); folder != "" {
			address.Prefix += folder + "/"
		}
	}
	address.Settings, err = awsurl.Parse(query, func(name string) bool { return slices.Contains(parameters, name) })
	if err != nil {
		return Address{}, err
	}
	address.Accelerate, err = awsurl.Flag(query, "accelerate")
	if err != nil {
		return Address{}, err
	}
	address.PathStyle, err = awsurl.Flag(query, "s3ForcePathStyle", "use_path_style", "hostname_immutable")
	return address, err
}
