package servertest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// Browser returns a client that asks for pages, and has not signed in.
func (c Client) Browser() Client {
	return c.With("Authorization", "").With("Cookie", "").With("Accept", "text/html")
}

// SignIn returns a browser with a session.
func (c Client) SignIn(token string) Client {
	c.t.Helper()
	return c.Browser().Keeping(c.Browser().Submit("/sign-in", "token", token).Is(http.StatusSeeOther))
}

// Keeping returns a client whose cookies are changed as a response says.
func (c Client) Keeping(r Response) Client {
	c.t.Helper()
	jar, _ := http.ParseCookie(c.header.Get("Cookie")) // It fails for none.
	for _, line := range r.Header.Values("Set-Cookie") {
		cookie, err := http.ParseSetCookie(line)
		require.NoError(c.t, err)
		jar = slices.DeleteFunc(jar, func(old *http.Cookie) bool { return old.Name == cookie.Name })
		if cookie.MaxAge > 0 {
			jar = append(jar, cookie)
		}
	}
	kept := make([]string, len(jar))
	for i, cookie := range jar {
		kept[i] = cookie.Name + "=" + cookie.Value
	}
	return c.With("Cookie", strings.Join(kept, "; "))
}

// Follow returns the page that a redirect leads to.
func (c Client) Follow(redirect Response) Response {
	c.t.Helper()
	return c.Keeping(redirect).Get(redirect.Is(http.StatusSeeOther).Header.Get("Location"))
}

// Submit posts a form, given as names and values.
func (c Client) Submit(path string, fields ...string) Response {
	form := url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	return c.With("Content-Type", "application/x-www-form-urlencoded").Post(path, form.Encode())
}

// LeadsTo fails the test unless the response is a redirect to that location.
func (r Response) LeadsTo(location string) {
	r.t.Helper()
	require.Equal(r.t, location, r.Is(http.StatusSeeOther).Header.Get("Location"), r.request)
}
