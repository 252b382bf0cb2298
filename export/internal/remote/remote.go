// Package remote has what the sources that are servers share: their URLs, and an HTTP client that waits out rate limits
// and short failures.
package remote

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stall"
)

const (
	// With these two, a rate limit that names no time is waited out for about two minutes.
	retries   = 10
	firstWait = 200 * time.Millisecond
	// A 500 may be damage, which no retry repairs.
	attemptsAt500 = 3
	stallTimeout  = 5 * time.Minute
)

// NewClient returns a client that, after a 429 or a 503, waits for as long as the server says.
func NewClient() *http.Client {
	connections := cleanhttp.DefaultPooledTransport()
	stall.Limit(connections, stallTimeout)

	client := retryablehttp.NewClient()
	client.HTTPClient.Transport = connections
	client.HTTPClient.CheckRedirect = checkRedirect
	client.Logger = nil
	client.RetryMax = retries
	client.RetryWaitMin = firstWait
	client.CheckRetry = shouldRetry
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	return &http.Client{Transport: transport{&retryablehttp.RoundTripper{Client: client}}}
}

// checkRedirect keeps GitLab's token from other hosts, as net/http does only for the standard headers.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 10
	if len(earlier) >= mostRedirects {
		return errors.New("there were too many redirects")
	}
	if next.URL.Host != earlier[0].URL.Host {
		next.Header.Del("Private-Token")
	}
	return nil
}

type transport struct{ retrying *retryablehttp.RoundTripper }

// failuresKey leads to the count of one request's answers with status 500.
type failuresKey struct{}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	counting := context.WithValue(request.Context(), failuresKey{}, new(int))
	return t.retrying.RoundTrip(request.WithContext(counting))
}

func (t transport) CloseIdleConnections() { t.retrying.Client.HTTPClient.CloseIdleConnections() }

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return false, nil // The address is most likely wrong.
	}
	if err == nil && response.StatusCode == http.StatusInternalServerError {
		failures, _ := ctx.Value(failuresKey{}).(*int)
		*failures++
		return *failures < attemptsAt500, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

// ParseURL refuses a server's URL that holds more than a place. example and variable are for the message.
func ParseURL(address, example, variable string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		return nil, fault.Invalid.Errorf("a server's URL looks like %s, and its token goes in %s", example, variable)
	}
	return parsed, nil
}

// Withholds reports whether a status says that the server will not serve one thing, and may well serve others.
func Withholds(status int) bool {
	return slices.Contains([]int{
		http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusInternalServerError,
	}, status)
}
