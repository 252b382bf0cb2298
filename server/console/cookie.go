package console

import (
	"net/http"
	"strings"
	"time"
)

const (
	sessionCookie = "statekeep-session"
	// attemptCookie starts the name of one that is kept while a tab is at the identity provider.
	attemptCookie = "statekeep-attempt-"
)

// newCookie is Lax and not Strict, because people arrive by links from a terminal, a chat or the identity provider.
func (v *visit) newCookie(name string) *http.Cookie {
	cookie := &http.Cookie{Name: name, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if strings.HasPrefix(v.Origin().URL, "https:") {
		cookie.Name, cookie.Secure = "__Host-"+name, true // the prefix keeps sibling domains from setting it
	}
	return cookie
}

func (v *visit) cookie(name string) string {
	cookie, err := v.Request.Cookie(v.newCookie(name).Name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (v *visit) setCookie(name, value string, lifetime time.Duration) {
	cookie := v.newCookie(name) //nolint:gosec // it is Secure over TLS
	cookie.Value, cookie.MaxAge = value, int(lifetime.Seconds())
	http.SetCookie(v, cookie)
}

func (v *visit) dropCookie(name string) { v.setCookie(name, "", -time.Second) }

// dropOldAttempts keeps abandoned sign-ins from growing each request beyond what a proxy takes. A browser sends its
// oldest cookies first.
func (v *visit) dropOldAttempts() {
	const spared = 4
	var states []string
	for _, cookie := range v.Request.Cookies() {
		if state, isAttempt := strings.CutPrefix(cookie.Name, v.newCookie(attemptCookie).Name); isAttempt {
			states = append(states, state)
		}
	}
	for _, state := range states[:max(0, len(states)-spared)] {
		v.dropCookie(attemptCookie + state)
	}
}
