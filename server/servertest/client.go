package servertest

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
)

// Client sends raw requests to a server. It never follows a redirect.
type Client struct {
	URL    string
	t      testing.TB
	http   *http.Client
	header http.Header
}

// NewClient returns a client that sends the admin's token.
func NewClient(t testing.TB, url string) Client {
	transport := &http.Transport{ExpectContinueTimeout: time.Minute, MaxIdleConnsPerHost: 256}
	t.Cleanup(transport.CloseIdleConnections)
	return Client{URL: url, t: t, header: http.Header{"Authorization": {"token " + Token}}, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// HangUp closes the connections that are idle.
func (c Client) HangUp() { c.http.CloseIdleConnections() }

// With returns a client that also sends a header.
func (c Client) With(name, value string) Client {
	c.header = maps.Clone(c.header)
	c.header.Set(name, value)
	return c
}

// WithPassword returns a client that authenticates as Terraform does.
func (c Client) WithPassword(token string) Client { return c.With("Authorization", BasicAuth(token)) }

// BasicAuth returns the Authorization header that Terraform sends.
func BasicAuth(token string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+token))
}

// Do sends a request.
func (c Client) Do(method, path, body string) Response {
	return c.Stream(method, path, strings.NewReader(body))
}

// Get sends a GET.
func (c Client) Get(path string) Response { return c.Do(http.MethodGet, path, "") }

// Post sends a POST.
func (c Client) Post(path, body string) Response { return c.Do(http.MethodPost, path, body) }

// Stream sends a request. It never fails the test by itself, so any goroutine may call it.
func (c Client) Stream(method, path string, body io.Reader) Response {
	response := Response{t: c.t, request: method + " " + path}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, body)
	if err != nil {
		response.Err = err
		return response
	}
	request.Header, request.Host = c.header, c.header.Get("Host")
	answer, err := c.http.Do(request)
	if err != nil {
		response.Err = err
		return response
	}
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	response.Status, response.Header, response.Body, response.Err = answer.StatusCode, answer.Header, string(content),
		err
	return response
}

// Drain sends a GET, and returns only the size of the answer.
func (c Client) Drain(path string) (int64, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.URL+path, nil)
	if err != nil {
		return 0, err
	}
	request.Header = c.header
	answer, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	return io.Copy(io.Discard, answer.Body)
}

// History returns a stack's whole history from our own API.
func (c Client) History(stack string) client.History {
	c.t.Helper()
	return Decode[client.History](c.Get(client.Root + "/stacks/" + stack + "/versions"))
}

// API returns the client that the commands use, with this one's token.
func (c Client) API() *client.Client {
	c.t.Helper()
	token, isToken := strings.CutPrefix(c.header.Get("Authorization"), "token ")
	if !isToken {
		token = Token
	}
	api, err := client.Connect(c.t.Context(), client.Login{URL: c.URL, Token: token})
	require.NoError(c.t, err)
	return api
}

// Plan returns the plan of a rollback.
func (c Client) Plan(stack string, to int, onlyMissing bool) client.RollbackPlan {
	c.t.Helper()
	plan, err := c.API().PlanRollback(c.t.Context(), stack, to, onlyMissing)
	require.NoError(c.t, err)
	return plan
}

// Rollback plans a rollback and carries it out.
func (c Client) Rollback(stack string, to int, onlyMissing bool) client.Committed {
	c.t.Helper()
	committed, err := c.API().Rollback(c.t.Context(), c.Plan(stack, to, onlyMissing), "")
	require.NoError(c.t, err)
	return committed
}

// Response is an answer, or in Err why there was none or only part of one.
type Response struct {
	Status int
	Header http.Header
	Body   string
	Err    error

	t       testing.TB
	request string
}

// Is fails the test unless the whole answer arrived, with this status and with each of the phrases in its body.
func (r Response) Is(status int, phrases ...string) Response {
	r.t.Helper()
	require.NoError(r.t, r.Err, r.request)
	require.Equal(r.t, status, r.Status, "%s: %.500s", r.request, r.Body)
	for _, phrase := range phrases {
		require.Contains(r.t, r.Body, phrase, r.request)
	}
	return r
}

// Fails checks for an error in Pulumi's shape, with each of the phrases in its message.
func (r Response) Fails(status int, phrases ...string) {
	r.t.Helper()
	var failure struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	require.NoError(r.t, json.Unmarshal([]byte(r.Is(status).Body), &failure), r.request)
	require.Equal(r.t, status, failure.Code, r.request)
	require.NotEmpty(r.t, failure.Message, r.request)
	for _, phrase := range phrases {
		require.Contains(r.t, failure.Message, phrase, r.request)
	}
}

// Decode returns the JSON of an answer, which must be a 200.
func Decode[T any](r Response) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Is(http.StatusOK).Body), &value), r.request)
	return value
}

// Gzip compresses text.
func Gzip(text string) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(writer, text) // to memory
	_ = writer.Close()
	return compressed.String()
}
