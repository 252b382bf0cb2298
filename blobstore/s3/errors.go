package s3

import (
	"context"
	"crypto/tls"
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
	hint := hintFor(err)
	if hint == "" && mayPass(err) {
		return fault.Transient.Wrap(err, "the bucket is unavailable")
	}
	return fault.Unavailable.Wrap(err, "the bucket is unavailable%s", hint)
}

// mayPass reports whether the same request could succeed later, with nobody changing a setting.
func mayPass(err error) bool {
	switch status := statusOf(err); status {
	case 0, http.StatusOK: // No answer came, or it broke off.
		_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !isUntrusted && !errors.Is(err, context.Canceled)
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return false
	default:
		return status >= http.StatusInternalServerError || codeOf(err) == "RequestTimeout"
	}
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
