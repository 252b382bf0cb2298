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
	"slices"
	"strings"

	"github.com/statekeep/statekeep/export/internal/remote"
)

// A Client talks to one server.
type Client struct {
	url, token string
	http       *http.Client
}

// APIOf returns the URL of the API, given the API's URL or the one that people log in to.
func APIOf(address string) string {
	return strings.Replace(strings.TrimRight(address, "/"), "https://app.pulumi.com", "https://api.pulumi.com", 1)
}

// New does not contact the server.
func New(address, token string) (*Client, error) {
	if _, err := remote.ParseURL(address, "https://api.pulumi.com", "PULUMI_ACCESS_TOKEN"); err != nil {
		return nil, err
	}
	return &Client{url: APIOf(address), token: token, http: remote.NewClient()}, nil
}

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
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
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
	c.http.CloseIdleConnections()
	return nil
}
