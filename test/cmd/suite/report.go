package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// An event is a line of `go test -json`.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

// A testID names a test. An empty name stands for what its package does outside any test.
type testID struct{ pkg, name string }

// A report reads `go test -json`. It prints what plain `go test` would, and remembers where the time went.
type report struct {
	out          io.Writer
	raw, verbose bool
	began        time.Time
	partialLine  []byte
	// held is the output of each running test, which is printed only if the test does not pass.
	held    map[testID]string
	seconds map[testID]float64
	failed  []testID
}

func newReport(out io.Writer, args []string) *report {
	return &report{
		out:     out,
		raw:     slices.Contains(args, "-json"),
		verbose: slices.Contains(args, "-v"),
		began:   time.Now(),
		held:    map[testID]string{},
		seconds: map[testID]float64{},
	}
}

func (r *report) Write(text []byte) (int, error) {
	lines := bytes.SplitAfter(append(r.partialLine, text...), []byte("\n"))
	r.partialLine = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			e = event{Output: string(line)}
		}
		r.note(e)
		switch {
		case r.raw:
			fmt.Fprintf(r.out, "%s", line)
		case r.verbose:
			fmt.Fprint(r.out, e.Output)
		default:
			r.printBriefly(e)
		}
	}
	return len(text), nil
}

func (e event) id() testID { return testID{strings.TrimPrefix(e.Package, importPrefix), e.Test} }

func (r *report) note(e event) {
	if e.Action == "pass" || e.Action == "fail" {
		r.seconds[e.id()] = e.Elapsed
	}
	if e.Action == "fail" {
		r.failed = append(r.failed, e.id())
	}
}

func (r *report) printBriefly(e event) {
	id := e.id()
	switch {
	case e.Action == "fail" && e.Test == "":
		// After a panic or a timeout, the cause is in the output of a test that never ended.
		for running := range r.held {
			if running.pkg == id.pkg {
				r.release(running)
			}
		}
	case e.Action == "fail":
		r.release(id)
	case e.Action == "pass", e.Action == "skip":
		delete(r.held, id)
	case e.Output == "PASS\n", strings.HasPrefix(e.Output, "=== "):
	case e.Test == "":
		fmt.Fprint(r.out, e.Output)
	default:
		r.held[id] += e.Output
	}
}

func (r *report) release(id testID) {
	fmt.Fprint(r.out, r.held[id])
	delete(r.held, id)
}

// summarise lists the slowest packages and tests, and all that failed.
func (r *report) summarise(out io.Writer) {
	packages, tests := map[testID]float64{}, map[testID]float64{}
	for id, seconds := range r.seconds {
		switch {
		case id.name == "":
			packages[id] = seconds
		case !strings.Contains(id.name, "/"):
			tests[id] = 0
		}
	}
	subtests := map[testID][]testID{}
	for id := range r.seconds {
		if slash := strings.LastIndex(id.name, "/"); slash >= 0 {
			parent := testID{id.pkg, id.name[:slash]}
			subtests[parent] = append(subtests[parent], id)
		}
	}
	for id := range tests {
		tests[id] = r.total(id, subtests)
	}
	printSlowest(out, "packages", packages, 10)
	printSlowest(out, "tests", tests, 20)
	fmt.Fprintf(out, "\nThe tests took %s.\n", time.Since(r.began).Round(time.Second))
	for _, id := range r.failed {
		fmt.Fprintln(out, "FAILED", id.pkg, id.name)
	}
}

// total adds the time of parallel subtests, which Go leaves out of their parent's.
func (r *report) total(id testID, subtests map[testID][]testID) float64 {
	sum := 0.0
	for _, subtest := range subtests[id] {
		sum += r.total(subtest, subtests)
	}
	return max(sum, r.seconds[id])
}

func printSlowest(out io.Writer, what string, seconds map[testID]float64, most int) {
	ids := slices.SortedFunc(maps.Keys(seconds), func(a, b testID) int { return cmp.Compare(seconds[b], seconds[a]) })
	fmt.Fprintf(out, "\nThe slowest %s:\n", what)
	for _, id := range ids[:min(most, len(ids))] {
		fmt.Fprintf(out, "%7.1fs  %s\n", seconds[id], strings.TrimSpace(id.pkg+" "+id.name))
	}
}
