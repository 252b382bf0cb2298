package identity

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
)

// Claims are what a verified token says.
type Claims struct {
	*oidc.IDToken
	all map[string]json.RawMessage
}

// Values returns a claim as text: one value, or those of a list. Numbers and booleans are as JSON writes them.
func (c Claims) Values(name string) (values []string) {
	var items []json.RawMessage
	if json.Unmarshal(c.all[name], &items) != nil {
		items = []json.RawMessage{c.all[name]}
	}
	for _, item := range items {
		var text string
		switch {
		case len(item) == 0 || strings.ContainsAny(string(item[:1]), "{[n"): // Objects, lists and null have no text.
		case json.Unmarshal(item, &text) == nil:
			values = append(values, text)
		default:
			values = append(values, string(item))
		}
	}
	return values
}

// Unverified is what a JWT says before anyone has checked it.
type Unverified struct {
	Issuer string `json:"iss"`
	// Payload is the same however the signature is spelled.
	Payload []byte `json:"-"`
}

// Peek reads a token, and reports whether it has the form of a JWT.
func Peek(token string) (peeked Unverified, isJWT bool) {
	const longest = 32 << 10
	parts := strings.SplitN(token, ".", 4)
	if len(parts) != 3 || len(token) > longest {
		return peeked, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil {
		return peeked, false
	}
	peeked.Payload = payload
	err = json.Unmarshal(payload, &peeked)
	return peeked, err == nil
}
