package console

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/fault"
)

// A state may hold a text of any length, so each is cut to one of these, in bytes.
const (
	shortText = 200
	longText  = 2000
)

var functions = template.FuncMap{
	"short": short, "long": long, "prose": prose, "explain": explain, "headline": headline,
	"number": number, "count": count, "signed": signed, "size": size, "stamp": stamp, "age": age, "ago": ago,
	"link": with, "stackLink": stackLink, "resourceLink": resourceLink,
	"nameOf": nameOf, "verb": verb, "explainFlag": explainFlag, "steps": steps, "indent": indent,
	"chosenTags": chosenTags, "explainRule": explainRule,
}

func short(text string) string { return clip(text, shortText) }
func long(text string) string  { return clip(text, longText) }

// clip cuts a text, and marks the characters that would hide or reorder those around them.
func clip(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if (unicode.IsControl(r) && !unicode.IsSpace(r)) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func headline(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return short(line)
}

// explain turns an error into a sentence.
func explain(err error) string {
	message := []rune(strings.TrimSuffix(long(fault.Message(err)), ".") + ".")
	if first, _, _ := strings.Cut(string(message), " "); !strings.ContainsAny(first, "@:/") { // not a name
		message[0] = unicode.ToUpper(message[0])
	}
	return string(message)
}

// A phrase is part of a message, in which commands stand between backquotes.
type phrase struct {
	Text string
	Code bool
}

func prose(message string) (phrases []phrase) {
	for i, text := range strings.Split(message, "`") {
		phrases = append(phrases, phrase{text, i%2 == 1})
	}
	return phrases
}

func number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

func signed(n int) string {
	if n < 0 {
		return "−" + number(-n)
	}
	return "+" + number(n)
}

func size(bytes int64) string {
	switch {
	case bytes < 1e3:
		return count(int(bytes), "byte")
	case bytes < 1e6:
		return fmt.Sprintf("%.0f kB", float64(bytes)/1e3)
	default:
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	}
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05 UTC") }

func age(now, since time.Time) string {
	const day = 24 * time.Hour
	passed := max(0, now.Sub(since))
	switch {
	case passed < time.Minute:
		return count(int(passed/time.Second), "second")
	case passed < 2*time.Hour:
		return count(int(passed/time.Minute), "minute")
	case passed < 2*day:
		return count(int(passed.Round(time.Hour)/time.Hour), "hour")
	default:
		return count(int(passed.Round(day)/day), "day")
	}
}

// A moment is a time as seen from now.
type moment struct {
	At  time.Time
	Ago string
}

func ago(now, at time.Time) moment {
	if now.Sub(at) < time.Minute {
		return moment{at, "just now"}
	}
	return moment{at, age(now, at) + " ago"}
}

// nameOf leaves out what all URNs of a stack share.
func nameOf(label checkpoint.Label) string {
	if parts := strings.SplitN(label.Address, "::", 4); len(parts) == 4 && strings.HasPrefix(label.Address, "urn:") {
		return short(parts[3])
	}
	return short(label.Address)
}

func indent(depth int) int {
	const deepest = 8 // that the style sheet has
	return min(depth, deepest)
}
