// Package client holds the types of Statekeep's own API, and the client that the commands use.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Client talks to one server.
type Client struct {
	login Login
	http  *http.Client
}

// Connect returns a client, once it has made sure that the server is a Statekeep. The token is not sent before that.
func Connect(ctx context.Context, login Login) (*Client, error) {
	login.URL = strings.TrimRight(login.URL, "/")
	notOurs := fmt.Errorf("%s (from %s) is not a Statekeep server: set STATEKEEP_URL and STATEKEEP_TOKEN", withoutCredentials(login.URL), login.Source)
	if !strings.HasPrefix(login.URL, "http://") && !strings.HasPrefix(login.URL, "https://") {
		return nil, notOurs
	}
	anonymous := &Client{login: Login{URL: login.URL}, http: &http.Client{
		// A redirected POST would turn into a GET, and could pass for a success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	identity, err := call[Identity](ctx, anonymous, http.MethodGet, "", nil)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		return nil, fmt.Errorf("cannot reach the server from %s: %w", login.Source, err)
	}
	if identity.Product != Product {
		return nil, notOurs
	}
	if login.Token == "" {
		return nil, fmt.Errorf("there is no token for %s: set STATEKEEP_TOKEN, or run `pulumi login`", withoutCredentials(login.URL))
	}
	return &Client{login: login, http: anonymous.http}, nil
}

func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

// History returns a stack's newest versions, or with a limit of 0 all of them. stack is org/project/stack.
func (c *Client) History(ctx context.Context, stack string, limit int) (History, error) {
	return call[History](ctx, c, http.MethodGet, "/stacks/"+stack+"/versions?limit="+strconv.Itoa(limit), nil)
}

// Export writes a state: a version, a refused write, or if both are empty the current one.
func (c *Client) Export(ctx context.Context, stack, version, refused string, into io.Writer) error {
	query := url.Values{"version": {version}, "refused": {refused}}
	body, err := c.send(ctx, http.MethodGet, "/stacks/"+stack+"/state?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.Copy(into, body); err != nil {
		return fmt.Errorf("the state is incomplete, so do not use it: %w", err)
	}
	return nil
}

// Unlock breaks a stack's lock.
func (c *Client) Unlock(ctx context.Context, stack string, request UnlockRequest) (Unlocked, error) {
	return post[Unlocked](ctx, c, "/stacks/"+stack+"/unlock", request)
}

// SetPin says whether retention must spare a version.
func (c *Client) SetPin(ctx context.Context, stack string, version int, pinned bool) (Stack, error) {
	method := http.MethodDelete
	if pinned {
		method = http.MethodPut
	}
	return call[Stack](ctx, c, method, "/stacks/"+stack+"/pins/"+strconv.Itoa(version), nil)
}

// Undelete brings a deleted stack back.
func (c *Client) Undelete(ctx context.Context, stack string, request DeletedRequest) (Stack, error) {
	return post[Stack](ctx, c, "/stacks/"+stack+"/undelete", request)
}

// Purge destroys a deleted stack.
func (c *Client) Purge(ctx context.Context, stack string, request DeletedRequest) (Stack, error) {
	return post[Stack](ctx, c, "/stacks/"+stack+"/purge", request)
}

func post[Answer, Request any](ctx context.Context, c *Client, path string, request Request) (answer Answer, _ error) {
	text, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	return call[Answer](ctx, c, http.MethodPost, path, text)
}

func call[Answer any](ctx context.Context, c *Client, method, path string, request []byte) (answer Answer, _ error) {
	body, err := c.send(ctx, method, path, request)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("reading the server's answer: %w", err)
	}
	return answer, nil
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.login.URL+Root+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.login.Token != "" {
		request.Header.Set("Authorization", "token "+c.login.Token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var failure struct {
		Message string `json:"message"`
	}
	if json.NewDecoder(response.Body).Decode(&failure) != nil || failure.Message == "" {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return nil, errors.New(failure.Message)
}
