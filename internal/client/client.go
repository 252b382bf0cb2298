// Package client holds the types of Statekeep's own API, and the client that the commands use.
//
// The types, and one method for each operation, are generated from server/api/openapi.yaml. The other files find a
// login, turn answers into values or errors, join pages, and give some operations plainer arguments.
package client

//go:generate go -C generate run . ../../../server/api/openapi.yaml ../openapi.gen.go

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// base is where the paths of openapi.yaml start, below the server's URL.
const base = "/api/statekeep"

// Root is the path of the API, below the server's URL.
const Root = base + "/v1"

// Product is how a server says that it is a Statekeep.
const Product = "statekeep"

// Client talks to one server. Its methods take a stack as org/project/stack.
type Client struct {
	raw *rawClient
}

func newClient(login Login) *Client {
	return &Client{raw: &rawClient{Server: login.URL + base + "/", Client: sender{login}}}
}

// Connect returns a client, once it has made sure that the server is a Statekeep. The token is not sent before that.
func Connect(ctx context.Context, login Login) (*Client, error) {
	login.URL = strings.TrimRight(login.URL, "/")
	if !strings.Contains(login.URL, "://") {
		return nil, fmt.Errorf("the server's URL from %s must start with http:// or https://", login.Source)
	}
	shownURL := withoutCredentials(login.URL)
	notOurs := fmt.Errorf("%s (from %s) is not a Statekeep server: set STATEKEEP_URL and STATEKEEP_TOKEN",
		shownURL, login.Source)
	if !strings.HasPrefix(login.URL, "http://") && !strings.HasPrefix(login.URL, "https://") {
		return nil, notOurs
	}
	identity, err := newClient(Login{URL: login.URL}).Identify(ctx)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		return nil, fmt.Errorf("cannot reach the server from %s: %w", login.Source, err)
	}
	if identity.Product != Product {
		return nil, notOurs
	}
	if login.Token == "" {
		return nil, fmt.Errorf("there is no token for %s: set STATEKEEP_TOKEN, or run `pulumi login`", shownURL)
	}
	return newClient(login), nil
}

func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	parsed.User = nil
	parsed.RawQuery = ""
	return parsed.String()
}
