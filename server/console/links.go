package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/internal/stack"
)

func stackLink(name stack.Name) string { return "stacks/" + name.String() }

// resourceLink is empty for an address too long for a link.
func resourceLink(name stack.Name, address string) string {
	if address == "" || len(address) > longText {
		return ""
	}
	return with(stackLink(name)+"/resource", "address", address)
}

func versionLink(name stack.Name, number int) string {
	return stackLink(name) + "/updates/" + strconv.Itoa(number)
}

// with returns the link with parameters, given as names and values. An empty value removes one.
func with(link string, parameters ...string) string {
	path, rawQuery, _ := strings.Cut(link, "?")
	query, _ := url.ParseQuery(rawQuery) // that of a request has been checked
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
		if pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return cmp.Or(strings.TrimSuffix(path+"?"+query.Encode(), "?"), ".")
}
