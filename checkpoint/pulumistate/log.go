package pulumistate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A LogEntry is a message, or a step on a resource. It holds no property's value.
type LogEntry struct {
	At time.Time
	// URN, Type and Name are empty for a message about no resource.
	URN, Type, Name string

	// Severity is "info", "warning" or "error".
	Severity, Message string
	// Step is nil for a message.
	Step *Step
}

// A Step is what the engine did to one resource, or planned to.
type Step struct {
	// Op is Pulumi's word, such as "create". For a finished refresh, Op is what was found: "update" or "delete".
	Op            string
	Refresh       bool
	Ended, Failed bool
	// Properties names the properties that differ.
	Properties []string
}

type loggedEvent struct {
	Timestamp  int64          `json:"timestamp"`
	Stdout     *loggedMessage `json:"stdoutEvent"`
	Diagnostic *loggedMessage `json:"diagnosticEvent"`
	Policy     *loggedMessage `json:"policyEvent"`
	Pre        *loggedStep    `json:"resourcePreEvent"`
	Outputs    *loggedStep    `json:"resOutputsEvent"`
	Failed     *loggedStep    `json:"resOpFailedEvent"`
}

type loggedMessage struct {
	URN         urn    `json:"urn"`
	ResourceURN urn    `json:"resourceUrn"`
	Message     string `json:"message"`
	Severity    string `json:"severity"`
	Enforcement string `json:"enforcementLevel"`
	Ephemeral   bool   `json:"ephemeral"`
}

type loggedStep struct {
	Planning bool `json:"planning"`
	Metadata struct {
		Op    string   `json:"op"`
		URN   urn      `json:"urn"`
		Type  string   `json:"type"`
		Diffs []string `json:"diffs"`
	} `json:"metadata"`
}

const (
	opRefresh = "refresh"
	opSame    = "same"
)

// Log returns the events as a person would read them: one entry for each message, and for each step that changes
// something.
func (e Events) Log() []LogEntry {
	log := logBuilder{open: map[stepKey]*Step{}}
	for _, kept := range e.events {
		log.add(kept.Text)
	}
	return slices.DeleteFunc(log.entries, func(entry LogEntry) bool {
		return entry.Step != nil && entry.Step.Op == opSame && !entry.Step.Failed
	})
}

type stepKey struct {
	urn urn
	op  string
}

type logBuilder struct {
	entries []LogEntry
	open    map[stepKey]*Step
}

func (b *logBuilder) add(text rawjson.Value) {
	event, err := rawjson.Decode[loggedEvent](text)
	at := time.Unix(event.Timestamp, 0)
	if err != nil {
		b.entries = append(b.entries, LogEntry{At: at, Severity: "warning", Message: "An event cannot be read."})
		return
	}
	switch message := cmp.Or(event.Stdout, event.Diagnostic, event.Policy); {
	case message != nil:
		b.say(at, *message)
	case event.Pre != nil:
		b.begin(at, *event.Pre)
	case event.Outputs != nil || event.Failed != nil:
		b.end(*cmp.Or(event.Outputs, event.Failed), event.Failed != nil)
	}
}

// decoration matches Pulumi's color codes, and those that programs print for a terminal.
var decoration = regexp.MustCompile(`<\{%[^%]*%\}>|\x1b\[[0-9;?]*[A-Za-z]`)

func (b *logBuilder) say(at time.Time, m loggedMessage) {
	text := strings.Trim(decoration.ReplaceAllString(m.Message, ""), "\r\n")
	if m.Ephemeral || m.Severity == "debug" || strings.TrimSpace(text) == "" {
		return
	}
	entry := entryAbout(cmp.Or(m.URN, m.ResourceURN), at)
	entry.Message = text
	switch {
	case m.Severity == "error", m.Enforcement == "mandatory":
		entry.Severity = "error"
	case m.Severity == "warning", m.Enforcement != "":
		entry.Severity = "warning"
	default:
		entry.Severity = "info"
	}
	b.entries = append(b.entries, entry)
}

func (b *logBuilder) begin(at time.Time, s loggedStep) {
	entry := entryAbout(s.Metadata.URN, at)
	entry.Type = s.Metadata.Type
	op := s.Metadata.Op
	entry.Step = &Step{Op: op, Refresh: op == opRefresh, Ended: s.Planning, Properties: s.Metadata.Diffs}
	b.entries = append(b.entries, entry)
	b.open[stepKey{s.Metadata.URN, op}] = entry.Step
}

// end looks for an open refresh first, because the event that ends a refresh has the outcome as its op.
func (b *logBuilder) end(s loggedStep, failed bool) {
	for _, op := range []string{opRefresh, s.Metadata.Op} {
		key := stepKey{s.Metadata.URN, op}
		if step := b.open[key]; step != nil {
			step.Op = s.Metadata.Op
			step.Ended = true
			step.Failed = failed
			step.Properties = s.Metadata.Diffs
			delete(b.open, key)
			return
		}
	}
}

func entryAbout(resource urn, at time.Time) LogEntry {
	parts, _ := resource.parts()
	return LogEntry{At: at, URN: string(resource), Name: cmp.Or(parts.name, string(resource))}
}
