package console

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// noticeTime is ample for following a redirect.
const noticeTime = time.Minute

// A notice says what a form has done. It travels in a cookie that only one page reads, and only once, so neither a
// reload nor a link can show it.
type notice struct {
	Text string `json:"text"`
	// IsWarning is set where something is left to do, or nothing was done.
	IsWarning bool `json:"isWarning,omitempty"`
	// Secret is that of a new token.
	Secret string `json:"secret,omitempty"`
}

func success(format string, args ...any) notice { return notice{Text: fmt.Sprintf(format, args...)} }

func warning(format string, args ...any) notice {
	return notice{Text: fmt.Sprintf(format, args...), IsWarning: true}
}

// leaving adds what is left to do, if anything.
func (n notice) leaving(aftermath string) notice {
	if aftermath == "" {
		return n
	}
	return warning("%s %s", n.Text, aftermath)
}

// noticeCookie names the cookie after the page and the session, since a notice can have a secret.
func (v *visit) noticeCookie(link string) string {
	page, _, _ := strings.Cut(link, "?")
	if page != signInPath {
		page += " " + v.cookie(sessionCookie)
	}
	return fmt.Sprintf("statekeep-notice-%.6x", sha256.Sum256([]byte(page)))
}

// leaveNotice leaves a notice for the page of a link.
func (v *visit) leaveNotice(link string, n notice) {
	n.Text = long(n.Text) // A cookie holds 4 kB.
	v.setCookie(v.noticeCookie(link), base64.RawURLEncoding.EncodeToString(rawjson.Encode(n)), noticeTime)
}

func (v *visit) redirectWith(n notice, link string) error {
	v.leaveNotice(link, n)
	return v.redirect(link)
}

// takeNotice returns the notice for this page, or the zero one.
func (v *visit) takeNotice() notice {
	name := v.noticeCookie(v.here())
	encoded := v.cookie(name)
	if encoded == "" {
		return notice{}
	}
	v.dropCookie(name)
	text, _ := base64.RawURLEncoding.DecodeString(encoded) // A damaged cookie shows nothing.
	n, _ := rawjson.Decode[notice](text)
	return n
}
