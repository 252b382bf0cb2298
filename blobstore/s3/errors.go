package s3

import (
	"errors"
	"net/http"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/statekeep/statekeep/internal/fault"
)

func statusOf(err error) int {
	if response, answered := errors.AsType[*awshttp.ResponseError](err); answered {
		return response.HTTPStatusCode()
	}
	return 0
}

func codeOf(err error) string {
	if refusal, answered := errors.AsType[smithy.APIError](err); answered {
		return refusal.ErrorCode()
	}
	return ""
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fault.Unavailable.Wrap(err, "the bucket is unavailable%s", hintFor(err))
}

func hintFor(err error) string {
	switch {
	case codeOf(err) == "NoSuchBucket":
		return " (it does not exist: create it, or check its name)"
	case statusOf(err) == http.StatusForbidden:
		return " (check the credentials, and what they may do)"
	case errors.Is(err, http.ErrSchemeMismatch):
		return " (its server speaks plain HTTP: add disableSSL=true to the URL)"
	case strings.Contains(err.Error(), "get credentials"): // The SDK has no type for this error.
		return " (there are no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile or role)"
	}
	return ""
}
