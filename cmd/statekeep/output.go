package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
)

// A report is where a command's result goes, as text or as JSON.
type report struct {
	out    io.Writer
	asJSON bool
}

func addReport(cmd *cobra.Command, p process) *report {
	r := &report{out: p.stdout}
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print JSON")
	return r
}

func show[T any](r *report, result T, asText func(io.Writer)) error {
	if r.asJSON {
		encoder := json.NewEncoder(r.out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	text := bufio.NewWriter(r.out) // The buffer keeps the first error for Flush.
	asText(text)
	return text.Flush()
}

// writeTable lines up rows, the first of which is the header.
func writeTable(w io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell, "")
		}
		_, _ = io.WriteString(table, strings.Join(cells, "\t")+"\n")
	}
	_ = table.Flush()
}

// writeTableOr writes a sentence in place of a table that has only its header.
func writeTableOr(w io.Writer, rows [][]string, sentence string) {
	if len(rows) == 1 {
		fmt.Fprintln(w, sentence)
	} else {
		writeTable(w, rows)
	}
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

func timeOrNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return timeText(t)
}

// printable escapes whatever could steer a terminal, apart from the characters in allowed.
func printable(text, allowed string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || strings.ContainsRune(allowed, r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && isatty.IsTerminal(file.Fd())
}

// writeList writes a title and its indented items, or nothing if there are none.
func writeList(w io.Writer, title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintln(w, title)
	}
	for _, item := range items {
		fmt.Fprintln(w, " ", printable(item, ""))
	}
}

// writeWarnings writes what the server says is left to do after a command that has succeeded.
func writeWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "Warning:", printable(warning, ""))
	}
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// ranges writes ascending numbers as "1-4, 7".
func ranges(numbers []int) string {
	var parts []string
	first := 0
	for i := range numbers {
		if i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			continue
		}
		part := strconv.Itoa(numbers[first])
		if i > first {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts = append(parts, part)
		first = i + 1
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
