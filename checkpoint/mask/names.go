package mask

import (
	"regexp"
	"strings"
)

// telltales end the names of secrets.
var telltales = []string{
	"password", "passwd", "passphrase", "secret", "token", "secretstring", "connectionstring", "authcredentials",
	"privatekey", "privatekeypem", "privatekeyopenssh", "privatekeypempkcs8",
	"secretkey", "accesskey", "apikey", "sharedkey", "masterkey", "accountkey", "clientkey",
}

// IsTelltale reports whether a name says that its value is secret, as DB_PASSWORD and apiKey do.
func IsTelltale(name string) bool {
	if name == "" {
		return false
	}
	last := lower(name[len(name)-1])
	for _, ending := range telltales {
		if ending[len(ending)-1] == last && endsWithWords(name, ending) {
			return !endsWithWords(name, "creationtoken") && !endsWithWords(name, "idempotencytoken")
		}
	}
	return false
}

// endsWithWords passes over case and over what parts words. It runs on each name of a state, and so allocates nothing.
func endsWithWords(name, ending string) bool {
	for i := len(name) - 1; i >= 0 && ending != ""; i-- {
		switch c := lower(name[i]); c {
		case '_', '-':
		case ending[len(ending)-1]:
			ending = ending[:len(ending)-1]
		default:
			return false
		}
	}
	return ending == ""
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

var (
	// userInfo allows a user whose at signs, and a password whose slashes and at signs, nobody has escaped.
	userInfo = regexp.MustCompile(`^[^\s/:"']*:([^\s"@]+(?:@[^\s/@"',]*)*)@`)
	port     = regexp.MustCompile(`^\d{2,5}(?:[/,]|\?\w+=)`)
)

// urlPasswords returns the passwords of the URLs in a text.
func urlPasswords(text string) (passwords []span) {
	if !strings.Contains(text, "@") {
		return nil
	}
	const separator = "://"
	at := 0
	for rest := range strings.SplitSeq(text, separator) {
		match := userInfo.FindStringSubmatchIndex(rest)
		if at > 0 && match != nil && !port.MatchString(rest[match[2]:match[3]]) {
			passwords = append(passwords, span{at + match[2], at + match[3]})
		}
		at += len(rest) + len(separator)
	}
	return passwords
}
