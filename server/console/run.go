package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/mask"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
)

type runReport struct {
	inspect.Run
	Header header
	Source source
	// Silent is set for a run that is probably dead.
	Silent bool
	Config paged[pair]
	Lines  paged[logLine]
	// Diff is from the version before, or for a refused write from the current state. It is nil where there is none,
	// and DiffProblem says why it cannot be made.
	Diff        *changes
	DiffProblem error
}

// source is where the CLI said that it ran.
type source struct {
	Commit, Branch, Author, Repository, Build, BuildLink, CLI string
	Dirty                                                     bool
}

var (
	runPage = newPage[runReport]("run")

	// The end of a log has the news, and is where its reader was while it was live.
	logPaging = paging[logLine]{
		parameter: "log", items: 300, bytes: pageText * 3 / 4, fromEnd: true,
		weigh: func(l logLine) int { return weightOf(l.Name, l.Type, l.Message, l.Properties) },
	}
)

func (r runReport) Live() bool { return r.Result == history.Running && !r.Silent }

// isSilent goes by the log for a preview, which sends no heartbeat that is kept.
func isSilent(run inspect.Run, now time.Time) bool {
	const longestQuietPreview = 30 * time.Minute
	if run.Stack.Lock != nil && !run.Preview {
		return run.HolderIsRevoked || run.Stack.LockIsSilent(now)
	}
	isRecent := func(entry pulumistate.LogEntry) bool { return now.Sub(entry.At) < longestQuietPreview }
	heard := slices.ContainsFunc(run.Log, isRecent)
	return !heard && now.Sub(run.StartedAt) >= longestQuietPreview
}

func (v *visit) run() error {
	run, err := v.Inspect.Run(v.Context(), v.Caller, v.StackName(), v.Var("update"))
	if err != nil {
		return err
	}
	now, err := v.Inspect.Now(v.Context())
	if err != nil {
		return err
	}
	report := runReport{
		Silent: run.Result == history.Running && isSilent(run, now),
		Run:    run, Header: v.header(run.Stack, ""), Source: sourceOf(run.Program.Environment),
		Config: pairPaging("config").page(v, sortedPairs(run.Program.Config, maskedConfig)),
	}
	report.Lines = logPaging.page(v, logLines(run.Log))

	diff, err := v.diffOf(run)
	switch {
	case fault.IsDamage(err), errors.Is(err, fault.Gone):
		report.DiffProblem = err
	case err != nil:
		return err
	case diff != nil:
		report.Diff = new(v.changes(*diff, changesPerPage/4, pageText/4))
	}
	return runPage.show(v, fmt.Sprintf("%s: %s", run.Stack.Name, report.Heading()), report)
}

// diffOf returns nil where there is nothing to compare the run with.
func (v *visit) diffOf(run inspect.Run) (*checkpoint.Diff, error) {
	switch {
	case run.Refused && run.Kind != history.KindJournal:
		diff, err := v.Inspect.CompareRefused(v.Context(), v.Caller, run.Stack.Name, run.ID)
		return &diff, err
	case run.Refused || !run.Stored || (run.Previous == nil && run.Number != 1):
		return nil, nil
	}
	from := cmp.Or(run.Previous, &history.Version{}).Number
	found, err := v.Inspect.Compare(v.Context(), v.Caller, run.Stack.Name, from, run.Number)
	return &found.Diff, err
}

func (r runReport) Heading() string {
	switch {
	case r.Preview:
		return "Preview"
	case r.Refused:
		return "Refused write"
	case r.Result == "":
		return "An update that never started"
	default:
		return fmt.Sprintf("Version %d", r.Number)
	}
}

func maskedConfig(value history.ConfigValue) string {
	if value.Secret {
		return mask.Text
	}
	return value.String
}

func sourceOf(environment map[string]string) source {
	repository := environment["vcs.kind"] + "/" + environment["vcs.owner"] + "/" + environment["vcs.repo"]
	build := cmp.Or(environment["ci.build.number"], environment["ci.build.id"])
	s := source{
		Commit: environment[history.CommitKey], Branch: strings.TrimPrefix(environment["git.headName"], "refs/heads/"),
		Author: environment["git.author"], Dirty: environment["git.dirty"] == "true",
		Repository: strings.Trim(repository, "/"),
		Build:      strings.TrimSpace(environment["ci.system"] + " " + build),
		CLI:        environment["pulumi.version"],
	}
	if link := environment["ci.build.url"]; strings.HasPrefix(link, "https://") && len(link) < longText {
		s.BuildLink = link
		s.Build = cmp.Or(s.Build, link)
	}
	return s
}

// A logLine is an entry of the log, or part of a long message.
type logLine struct {
	pulumistate.LogEntry
	Properties string
	Continued  bool
}

// logLines splits long messages and cuts none: the end of a stack trace may be what matters.
func logLines(log []pulumistate.LogEntry) (lines []logLine) {
	for _, entry := range log {
		line := logLine{LogEntry: entry}
		if entry.Step != nil {
			line.Properties = short(strings.Join(entry.Step.Properties, ", "))
		}
		for rest := entry.Message; rest != "" || !line.Continued; line.Continued = true {
			line.Message, rest = cutMessage(rest)
			lines = append(lines, line)
		}
	}
	return lines
}

// cutMessage takes a long text from the start, up to the end of a line if there is one.
func cutMessage(text string) (start, rest string) {
	if len(text) <= longText {
		return text, ""
	}
	end := strings.LastIndexByte(text[:longText], '\n')
	if end >= 0 {
		return text[:end], text[end+1:]
	}
	for end = longText; end > longText-utf8.UTFMax && !utf8.RuneStart(text[end]); {
		end--
	}
	return text[:end], text[end:]
}
