package main

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const checkout = "../.."

func newRoot() *cobra.Command {
	return rootCommand(process{getenv: func(string) string { return "" }, stdout: io.Discard, stderr: io.Discard})
}

// readFiles returns the files of the checkout whose paths match, by those paths.
func readFiles(t *testing.T, paths string) map[string]string {
	t.Helper()
	files, wanted := map[string]string{}, regexp.MustCompile(paths)
	require.NoError(t, fs.WalkDir(os.DirFS(checkout), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && wanted.MatchString(path) {
			var text []byte
			text, err = os.ReadFile(filepath.Join(checkout, path))
			files[path] = string(text)
		}
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

var (
	commandLine = regexp.MustCompile(
		`(?m)(?:^ *(?:\w+=\S+ )*|\| |\$\(|^ExecStart=\S*/)statekeep ((?:'[^']*'|"[^"]*"|[^\n#|>)'"])+)`)
	shellWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	// placeholder marks a synopsis, or a variable that stands for several words.
	placeholder = regexp.MustCompile(`^(STACK|\[.*|\$github)$`)
)

// checkCommandLines holds each line in text that runs statekeep against the commands, and returns how many there are.
func checkCommandLines(t *testing.T, where, text string) (count int) {
	t.Helper()
	for _, match := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
		words := shellWord.FindAllString(match[1], -1)
		for i, word := range words {
			words[i] = strings.Trim(word, `'"`)
		}
		if !slices.ContainsFunc(words, placeholder.MatchString) {
			assert.NoError(t, parse(words), "%s: %s", where, match[0])
			count++
		}
	}
	return count
}

func parse(words []string) error {
	cmd, rest, err := newRoot().Find(words)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	if err != nil {
		return err
	}
	return checkFlags(cmd, func(string) string { return "" })
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	for _, cmd := range everyCommand(newRoot()) {
		assert.Contains(t, environment{}.succeeds(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...),
			"Examples:\n", cmd.CommandPath())
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		assert.Positive(t, checkCommandLines(t, cmd.CommandPath(), cmd.Example), cmd.CommandPath())
	}
}

func TestTheCommandsInTheManualAndInDeployParse(t *testing.T) {
	count := 0
	for path, text := range readFiles(t, `^(README|docs/.*)\.md$`) {
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
			count += checkCommandLines(t, path, block[1])
		}
	}
	ourArguments := regexp.MustCompile(`(?m)^ *(?:args|command): \[((?:serve|init|gc)\b.*)\]$`)
	for path, text := range readFiles(t, `^deploy/.*\.(service|yaml)$`) {
		text = ourArguments.ReplaceAllString(strings.ReplaceAll(text, ", ", " "),
			"statekeep $1")
		count += checkCommandLines(t, path, text)
	}
	require.Greater(t, count, 50)
}

func TestTheManualHasEachVariableAndNoOther(t *testing.T) {
	page := settingsPage()
	variables := map[string]bool{}
	for _, cmd := range everyCommand(newRoot()) {
		for _, flag := range flagsOf(cmd, isSetting) {
			variables[variableOf(flag)] = true
		}
	}
	named := regexp.MustCompile(`"((?:STATEKEEP|PULUMI|VAULT)_[A-Z_]+)"`)
	for path, text := range readFiles(t, `^(cmd|encryption|export|internal|server)/.*\.go$`) {
		for _, match := range named.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(path, "test") {
				variables[match[1]] = true
				assert.Contains(t, page, "`"+match[1]+"`", path)
			}
		}
	}
	for path, text := range readFiles(t, `^(Dockerfile|README\.md|docs/.*\.md|deploy/.*)$`) {
		for _, variable := range regexp.MustCompile(`\bSTATEKEEP_[A-Z_]+`).FindAllString(text, -1) {
			assert.True(t, variables[variable], "%s names %s", path, variable)
		}
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages := readFiles(t, `^([A-Z]+|docs/.*)\.md$`)
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	anchorsOf := func(text string) (anchors []string) {
		for _, match := range heading.FindAllStringSubmatch(strings.ToLower(text), -1) {
			plain := regexp.MustCompile(`[^a-z0-9 -]`).ReplaceAllString(match[1], "")
			anchors = append(anchors, strings.ReplaceAll(plain, " ", "-"))
		}
		return anchors
	}
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := page
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			_, err := os.Stat(filepath.Join(checkout, target))
			assert.NoError(t, err, page)
			if match[2] != "" {
				assert.Contains(t, anchorsOf(pages[target]), match[2], "%s links to %s", page, target)
			}
		}
	}
}

// released.txt only grows: a script that uses one of its commands or flags must keep working.
func TestWhatWasReleasedIsStillOffered(t *testing.T) {
	var offered []string
	for _, cmd := range everyCommand(newRoot()) {
		offered = append(offered, cmd.CommandPath())
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { offered = append(offered, cmd.CommandPath()+" --"+flag.Name) })
	}
	released, err := os.ReadFile("testdata/released.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(released)) {
		words := strings.Fields(line)
		flags := slices.IndexFunc(append(words, "--"), func(word string) bool { return strings.HasPrefix(word, "--") })
		command := strings.Join(words[:flags], " ")
		assert.Contains(t, offered, command)
		for _, flag := range words[flags:] {
			assert.Contains(t, offered, command+" "+flag)
		}
	}
}
