// Package cloud reads stacks from Pulumi Cloud, or from any server that speaks its protocol.
package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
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

// A Client talks to one server. After a 429 or a 503, it waits for as long as the server says.
type Client struct {
	// AcceptLoss takes a version that fails with status 500 for lost.
	AcceptLoss bool

	url, token string
	http       *retryablehttp.Client
}

// APIOf returns the URL of the API, given the API's URL or the one that people log in to.
func APIOf(address string) string {
	return strings.Replace(strings.TrimRight(address, "/"), "https://app.pulumi.com", "https://api.pulumi.com", 1)
}

// New does not contact the server.
func New(address, token string) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		return nil, fault.Invalid.Errorf(
			"a server's URL looks like https://api.pulumi.com, and its token goes in PULUMI_ACCESS_TOKEN")
	}
	transport := cleanhttp.DefaultPooledTransport()
	stall.Limit(transport, stallTimeout)

	retrying := retryablehttp.NewClient()
	retrying.HTTPClient.Transport = transport
	retrying.Logger = nil
	retrying.RetryMax = retries
	retrying.RetryWaitMin = firstWait
	retrying.CheckRetry = shouldRetry
	retrying.ErrorHandler = retryablehttp.PassthroughErrorHandler
	return &Client{url: APIOf(address), token: token, http: retrying}, nil
}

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

// failuresKey leads to the count of one request's answers with status 500.
type failuresKey struct{}

// A StatusError is an answer other than 200.
type StatusError struct {
	Status  int
	request string
	message string
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: the server answered %d: %.500s", e.request, e.Status, e.message), ": ")
}

func hasStatus(err error, statuses ...int) bool {
	refusal, refused := errors.AsType[*StatusError](err)
	return refused && slices.Contains(statuses, refusal.Status)
}

// Get returns the answer at a path.
func (c *Client) Get(ctx context.Context, path string) ([]byte, error) {
	return c.do(ctx, http.MethodGet, path, nil)
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx = context.WithValue(ctx, failuresKey{}, new(int))
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "token "+c.token)
	request.Header.Set("Accept", "application/vnd.pulumi+9")
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return answer, nil
	}
	var failure struct{ Message string }
	_ = json.Unmarshal(answer, &failure) // A proxy's page says no more than its status.
	return nil, &StatusError{Status: response.StatusCode, request: method + " " + path, message: failure.Message}
}

func call[Answer any](ctx context.Context, c *Client, method, path string, body []byte) (answer Answer, _ error) {
	text, err := c.do(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("%s %s: the answer is not what Pulumi's API gives", method, path)
	}
	return answer, nil
}

// Close drops idle connections.
func (c *Client) Close() error {
	c.http.HTTPClient.CloseIdleConnections()
	return nil
}
