// Package line decides which text can be shown as it is to someone else: in a header, a table or their Pulumi CLI.
package line

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const pulumiColorCode = "<{%"

// Check refuses text that is too long, or is not one printable line. Its error reads on from the name of the text.
func Check(text string, longest int) error {
	switch {
	case utf8.RuneCountInString(text) > longest:
		return fmt.Errorf("is longer than the limit of %d characters", longest)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return errors.New("must be one line of printable text")
	case strings.Contains(text, pulumiColorCode):
		return fmt.Errorf("must not contain %q, which the Pulumi CLI reads as a color code", pulumiColorCode)
	}
	return nil
}

// Of turns any text into one printable line.
func Of(text string) string {
	printable := strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
	return strings.ReplaceAll(printable, pulumiColorCode, "<{ %")
}
