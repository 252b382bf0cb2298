package mask

import (
	"regexp"
	"strings"
)

// A lexer finds the fields of a document, whatever its language.
type lexer struct {
	text string
	at   int
	// brackets counts those that are open.
	brackets int
	// indent is where the line's first key begins, after any dashes of YAML lists.
	indent int
	// names wait for the values of their pairs.
	names pairNames
	// unclosed has the kinds of quote that the rest of the text does not close.
	unclosed string
}

// depth tells the mappings of a document apart. Between brackets, indents mean nothing.
func (l *lexer) depth() depth {
	if l.brackets > 0 {
		return depth{brackets: l.brackets}
	}
	return depth{indent: l.indent}
}

// step reads at least one byte.
func (l *lexer) step() (field, bool) {
	if l.brackets == 0 && (l.at == 0 || l.text[l.at-1] == '\n') {
		l.beginLine()
	}
	switch c := l.text[l.at]; {
	case c == '{', c == '[':
		l.brackets++
	case (c == '}' || c == ']') && l.brackets > 0:
		l.brackets--
		l.names.leave(depth{brackets: l.brackets, indent: l.indent})
	case l.atItem():
		return l.item()
	case c == '"', c == '\'', isWordByte(c):
		return l.pair()
	}
	l.at++
	return field{}, false
}

// beginLine ends the mappings that the line is not indented enough to continue.
func (l *lexer) beginLine() {
	rest := l.text[l.at:]
	content := strings.TrimLeft(rest, " \t")
	if content == "" || strings.ContainsRune("\r\n#", rune(content[0])) {
		return
	}
	l.names.leave(depth{indent: len(rest) - len(content)})
	l.indent = len(rest) - len(strings.TrimLeft(content, " -"))
}

// atItem reports whether an item of a YAML list begins here.
func (l *lexer) atItem() bool {
	return strings.HasPrefix(l.text[l.at:], "- ") && l.startsLine(l.at, " ")
}

// startsLine reports whether only some bytes of indent come before an offset on its line.
func (l *lexer) startsLine(at int, indent string) bool {
	before := strings.TrimRight(l.text[:at], indent+"\t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// isFirstWord reports whether an offset is in the first word of a line or of a list's item.
func (l *lexer) isFirstWord(at int) bool {
	for at > 0 && l.text[at-1] > ' ' {
		at--
	}
	return l.startsLine(at, " -")
}

func (l *lexer) item() (field, bool) {
	for strings.HasPrefix(l.text[l.at:], "- ") {
		l.at += len("- ")
	}
	ahead := *l
	isMapping := ahead.separatorAfter(ahead.token()) == ':'
	l.unclosed = ahead.unclosed
	if isMapping {
		return field{}, false
	}
	return l.value("", ':')
}

// pair reads a key with its value, or a value that has no key.
func (l *lexer) pair() (field, bool) {
	token := l.token()
	separator := l.separatorAfter(token)
	switch {
	case separator == 0:
		return token, token.quote != 0 || l.brackets > 0
	case separator == ':' && token.quote == 0 && l.brackets == 0 && !l.isFirstWord(token.start):
		return l.value("", separator) // The last word before a colon in a sentence is no key.
	}
	key := l.text[token.start:token.end]
	f, found := l.value(l.names.resolve(key, l.depth()), separator)
	if found {
		l.names.note(key, l.text[f.start:f.end], l.depth())
	}
	return f, found
}

// token reads a quoted text, a word, or else one byte.
func (l *lexer) token() field {
	if quoted, found := l.quoted(); found {
		return quoted
	}
	start := l.at
	l.at = wordEnd(l.text, start)
	word := field{span: span{start, l.at}}
	l.at = min(max(l.at, start+1), len(l.text))
	return word
}

func (l *lexer) quoted() (field, bool) {
	quote := l.peek(0)
	isApostrophe := quote == '\'' && l.at > 0 && isWordByte(l.text[l.at-1])
	if (quote != '"' && quote != '\'') || isApostrophe || strings.IndexByte(l.unclosed, quote) >= 0 {
		return field{}, false
	}
	length := closingQuote(l.text[l.at+1:], quote)
	if length < 0 {
		l.unclosed += string(quote)
		return field{}, false
	}
	f := field{span: span{l.at + 1, l.at + 1 + length}, quote: quote}
	l.at = f.end + 1
	return f, true
}

// closingQuote returns the offset of the first quote that is not escaped, or -1.
func closingQuote(text string, quote byte) int {
	for at := 0; ; at++ {
		distance := strings.IndexByte(text[at:], quote)
		if distance < 0 {
			return -1
		}
		at += distance
		switch {
		case quote == '"' && endsInEscape(text[:at]):
		case quote == '\'' && strings.HasPrefix(text[at:], "''"):
			at++
		default:
			return at
		}
	}
}

func endsInEscape(text string) bool {
	backslashes := 0
	for backslashes < len(text) && text[len(text)-1-backslashes] == '\\' {
		backslashes++
	}
	return backslashes%2 == 1
}

// separatorAfter reads the colon or equals sign that makes a token a key. It returns 0 if there is none.
func (l *lexer) separatorAfter(token field) byte {
	l.skipSpaces()
	separator, next := l.peek(0), l.peek(1)
	isColon := separator == ':' && (token.quote != 0 || next <= ' ')
	isEquals := separator == '=' && (next != '=' || token.quote == 0)
	if !isColon && !isEquals {
		return 0
	}
	l.at++
	return separator
}

// value reads what follows a key, unless that is an object or a list.
func (l *lexer) value(key string, separator byte) (field, bool) {
	isAttached := l.peek(0) > ' '
	l.skipSpaces()
	if separator == ':' && l.brackets == 0 {
		l.at += len(yamlLeadIn.FindString(l.text[l.at:]))
		l.skipToWrappedValue(key)
	}
	if quoted, found := l.quoted(); found {
		quoted.key = key
		return quoted, true
	}
	first, start := l.peek(0), l.at
	switch {
	case separator == '=' && isAttached && IsTelltale(key) && strings.ContainsRune("{[", rune(first)):
		l.skipAssigned()
	case first == '{' && IsTelltale(key):
		l.names = append(l.names, pairName{text: key, depth: depth{brackets: l.brackets + 1}})
		return field{}, false
	case first == '{', first == '[', first <= ' ':
		return field{}, false
	case separator == '=':
		l.skipAssigned()
	case l.brackets > 0:
		l.skipTo(",]}\n")
	default:
		l.skipTo("\n")
		if strings.ContainsRune("|>", rune(first)) && len(strings.TrimSpace(l.text[start:l.at])) <= len("|2-") {
			return l.block(key), true
		}
	}
	written, _, _ := strings.Cut(l.text[start:l.at], " #")
	return field{span: span{start, start + len(strings.TrimRight(written, " \t\r"))}, key: key}, true
}

// yamlLeadIn matches the tags and anchors before a value.
var yamlLeadIn = regexp.MustCompile(`^(?:(?:!!|&)[\w-]+ +)+`)

// skipToWrappedValue goes on to the next line if this one has ended, and the next has an indented scalar.
func (l *lexer) skipToWrappedValue(key string) {
	next, isWrapped := strings.CutPrefix(strings.TrimPrefix(l.text[l.at:], "\r"), "\n ")
	if !isWrapped {
		return
	}
	next = strings.TrimLeft(next, " ")
	line, _, _ := strings.Cut(next, "\n")
	if isScalarOf(key, line) {
		l.at = len(l.text) - len(next)
	}
}

// isScalarOf reports whether the line below a key is the key's value, and not the start of a block.
func isScalarOf(key, line string) bool {
	ahead := lexer{text: line}
	if quoted, found := ahead.quoted(); found {
		return ahead.separatorAfter(quoted) == 0
	}
	line, _, _ = strings.Cut(line, " #")
	line = strings.TrimRight(line, "= \r") // Base64 may end in equals signs.
	if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "#") || strings.Contains(line+" ", ": ") {
		return false
	}
	// Below any other key, an assignment is more likely a line of a script.
	return IsTelltale(key) || !strings.Contains(line, "=")
}

// skipAssigned passes the value after an equals sign, up to the next key of a query or a connection string.
func (l *lexer) skipAssigned() {
	for l.skipTo(" \t\r\n\";&?"); strings.ContainsRune(";&?", rune(l.peek(0))); l.skipTo(" \t\r\n\";&?") {
		if strings.HasPrefix(l.text[wordEnd(l.text, l.at+1):], "=") {
			return
		}
		l.at++
	}
}

// block reads the lines of a YAML block, which all have at least the indent of the first.
func (l *lexer) block(key string) field {
	indent := 1
	f := field{key: key}
	for line := range strings.Lines(l.text[l.at:]) {
		content := strings.TrimSpace(line)
		spaces := len(line) - len(strings.TrimLeft(line, " "))
		if content != "" && spaces < indent {
			break
		}
		if content != "" {
			if f.end == 0 {
				f.start = l.at + spaces
				indent = spaces
			}
			f.end = l.at + spaces + len(content)
		}
		l.at += len(line)
	}
	return f
}

// peek returns a byte ahead, or 0 at the end.
func (l *lexer) peek(ahead int) byte {
	if l.at+ahead >= len(l.text) {
		return 0
	}
	return l.text[l.at+ahead]
}

func (l *lexer) skipSpaces() {
	for l.peek(0) == ' ' || l.peek(0) == '\t' {
		l.at++
	}
}

func (l *lexer) skipTo(stops string) {
	if distance := strings.IndexAny(l.text[l.at:], stops); distance >= 0 {
		l.at += distance
	} else {
		l.at = len(l.text)
	}
}

func wordEnd(text string, at int) int {
	for at < len(text) && isWordByte(text[at]) {
		at++
	}
	return at
}

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

func isAlphanumeric(c byte) bool {
	return ('a' <= lower(c) && lower(c) <= 'z') || ('0' <= c && c <= '9')
}
