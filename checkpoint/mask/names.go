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

var telltalesByLastByte = func() (index [256][]string) {
	for _, ending := range telltales {
		last := ending[len(ending)-1]
		index[last] = append(index[last], ending)
	}
	return index
}()

// IsTelltale reports whether a name says that its value is secret, as DB_PASSWORD and apiKey do.
func IsTelltale(name string) bool {
	if name == "" {
		return false
	}
	for _, ending := range telltalesByLastByte[lower(name[len(name)-1])] {
		if endsWithWords(name, ending) {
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

// Giveaways returns the secrets that give themselves away in a document: values with telltale names, and the passwords
// of URLs.
func Giveaways(document string) []string { return giveaways(document, 0) }

func giveaways(text string, depth int) (values []string) {
	if depth > deepest {
		return nil
	}
	if depth > 0 {
		for _, password := range urlPasswords(text) {
			values = append(values, text[password.start:password.end])
		}
	}
	for f := range fields(text) {
		switch written := text[f.start:f.end]; {
		case IsTelltale(f.key):
			values = append(values, f.in(text))
		case startsAsBase64Text(written):
			values = append(values, giveaways(base64Text(written), depth+1)...)
		case mayHaveFields(written):
			values = append(values, giveaways(f.in(text), depth+1)...)
		}
	}
	return values
}
