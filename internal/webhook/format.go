package webhook

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Format is the shape of a hook's bodies.
type Format string

// Signed is the whole [Event], and the default. The others have only its text, since chat tools refuse more.
const (
	Signed     Format = "signed"
	Slack      Format = "slack"
	Mattermost Format = "mattermost"
	GoogleChat Format = "google-chat"
	Teams      Format = "teams"
)

var formats = []Format{Signed, Slack, Mattermost, GoogleChat, Teams}

// ParseFormat takes the empty string for the default.
func ParseFormat(text string) (Format, error) {
	if text == "" {
		return Signed, nil
	}
	if !slices.Contains(formats, Format(text)) {
		return "", fault.Invalid.Errorf("%.50q is not a webhook's format: choose from %s", text, formats)
	}
	return Format(text), nil
}

// render returns the body for a queued event.
func (f Format) render(queued string) ([]byte, error) {
	if f == Signed {
		return []byte(queued), nil
	}
	var event Event
	if err := json.Unmarshal([]byte(queued), &event); err != nil {
		return nil, err
	}
	spans := spansOf(event.Text)
	switch f {
	case Teams:
		return json.Marshal(cardOf(spans))
	case Slack:
		return json.Marshal(textOf(spans, chatEscapes))
	default:
		return json.Marshal(textOf(spans, bracketLookalikes))
	}
}

// A span is a piece of an event's text, as it was before [Quote].
type span struct {
	text     string
	isQuoted bool
}

var (
	chatUnescapes = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	// Mattermost and Google Chat look for <…> in the whole text, and show an entity in code as it is written.
	bracketLookalikes = strings.NewReplacer("<", "‹", ">", "›")
)

func spansOf(text string) []span {
	// This keeps a message within every tool's limit, of which Google Chat's is the lowest.
	const longestSpan = 900
	var spans []span
	for i, piece := range strings.Split(text, "`") {
		runes := []rune(chatUnescapes.Replace(piece))
		if len(runes) > longestSpan {
			runes = append(runes[:longestSpan], '…')
		}
		if len(runes) > 0 {
			spans = append(spans, span{text: string(runes), isQuoted: i%2 == 1})
		}
	}
	return spans
}

// A textMessage is what Slack, Mattermost and Google Chat all take.
type textMessage struct {
	Text string `json:"text"`
}

func textOf(spans []span, escapes *strings.Replacer) textMessage {
	var text strings.Builder
	for _, s := range spans {
		if s.isQuoted {
			text.WriteString("`" + escapes.Replace(s.text) + "`")
		} else {
			text.WriteString(s.text)
		}
	}
	return textMessage{Text: text.String()}
}

// A teamsMessage has an Adaptive Card, the only kind that a workflow in Teams posts.
type (
	teamsMessage struct {
		Type        string            `json:"type"`
		Attachments []teamsAttachment `json:"attachments"`
	}
	teamsAttachment struct {
		ContentType string       `json:"contentType"`
		ContentURL  *string      `json:"contentUrl"` // A workflow wants a null here.
		Content     adaptiveCard `json:"content"`
	}
	adaptiveCard struct {
		Schema  string          `json:"$schema"`
		Type    string          `json:"type"`
		Version string          `json:"version"`
		Body    []richTextBlock `json:"body"`
	}
	// A richTextBlock, unlike a TextBlock, finds no Markdown in its text.
	richTextBlock struct {
		Type    string    `json:"type"`
		Inlines []textRun `json:"inlines"`
	}
	textRun struct {
		Type     string `json:"type"`
		Text     string `json:"text"`
		FontType string `json:"fontType,omitempty"`
	}
)

func cardOf(spans []span) teamsMessage {
	block := richTextBlock{Type: "RichTextBlock"}
	for _, s := range spans {
		run := textRun{Type: "TextRun", Text: s.text}
		if s.isQuoted {
			run.Text = bracketLookalikes.Replace(s.text)
			run.FontType = "monospace"
		}
		block.Inlines = append(block.Inlines, run)
	}
	card := adaptiveCard{
		Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2",
		Body: []richTextBlock{block},
	}
	attachment := teamsAttachment{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}
	return teamsMessage{Type: "message", Attachments: []teamsAttachment{attachment}}
}
