// Package azureerror reads the errors of Azure's SDKs.
package azureerror

import (
	"errors"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// OfSignIn reports whether there are no credentials, or Entra has refused them. The status is Entra's, or else 0.
func OfSignIn(err error) (status int, isDenied bool) {
	failure, hasTried := errors.AsType[*azidentity.AuthenticationFailedError](err)
	switch {
	case hasTried && failure.RawResponse != nil:
		return failure.RawResponse.StatusCode, true
	case hasTried:
		return 0, false // No answer came.
	default:
		return 0, strings.Contains(err.Error(), "DefaultAzureCredential") // The SDK hides this error's type.
	}
}

// OneLine shortens an error. The SDK's own text is a page with the whole answer.
func OneLine(err error) error {
	if said, answered := errors.AsType[*azcore.ResponseError](err); answered {
		return fmt.Errorf("the server answered %d %s", said.StatusCode, said.ErrorCode)
	}
	words := strings.Fields(strings.ReplaceAll(err.Error(), "--", ""))
	return fmt.Errorf("%.600s", strings.Join(words, " "))
}
