package client

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
)

// fileType is the content type of an upload. The server tells a file's format by its content.
const fileType = "application/octet-stream"

// httpClient follows no redirect: a redirected POST would turn into a GET, and could pass for a success.
var httpClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A sender carries the requests that the generated code builds.
type sender struct{ login Login }

// Do sends a request with the login's token. Any status other than 200 is an error.
func (s sender) Do(request *http.Request) (*http.Response, error) {
	dropUnsetParameters(request)
	if s.login.Token != "" {
		request.Header.Set("Authorization", "token "+s.login.Token)
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, errorOf(response, s.login)
	}
	return response, nil
}

// dropUnsetParameters removes empty texts and zero times from the query, where the generated code has put them.
func dropUnsetParameters(request *http.Request) {
	zeroTime := time.Time{}.Format(time.RFC3339)
	query := request.URL.Query()
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" || values[0] == zeroTime })
	request.URL.RawQuery = query.Encode()
}

// unlessZero returns the pointer for an optional parameter, which is nil for the zero value.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func splitName(fullName string) (org, project, name string) {
	org, rest, _ := strings.Cut(fullName, "/")
	project, name, _ = strings.Cut(rest, "/")
	return org, project, name
}

// refuseDots stops a request for the name "." or "..". The generated code resolves both as steps in the path, so the
// request would reach another operation.
func refuseDots(name string) RequestEditorFn {
	return func(context.Context, *http.Request) error {
		if name == "." || name == ".." {
			return fmt.Errorf("%q is not a name", name)
		}
		return nil
	}
}

// declareSize lets the server refuse a file of known size before it is sent. A refusal in the middle of an upload
// would break the connection and hide the reason.
func declareSize(file io.Reader) RequestEditorFn {
	return func(_ context.Context, request *http.Request) error {
		if sized, isSized := file.(*io.SectionReader); isSized {
			request.ContentLength = sized.Size()
			request.Header.Set("Expect", "100-continue")
		}
		return nil
	}
}
