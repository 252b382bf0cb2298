package console

import (
	"slices"
	"strings"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/mask"
	"github.com/statekeep/statekeep/internal/stack"
)

// A diffLine is one resource of a diff, or the outputs. One with many properties goes on in the next, so that a page
// can end between them.
type diffLine struct {
	checkpoint.ResourceChange
	Link                 string
	IsOutputs, Continued bool
}

// changes is one page of a diff, with the counts of all of it.
type changes struct {
	List                             paged[diffLine]
	Added, Removed, Changed, Outputs int
	Moved, Replaced                  int
	Opaque                           string
}

func (v *visit) changes(diff checkpoint.Diff, items, bytes int) changes {
	actions := map[checkpoint.Action]int{}
	for _, r := range diff.Resources {
		actions[r.Action]++
	}
	lines := paging[diffLine]{items: items, bytes: bytes, weigh: diffLine.weigh}
	return changes{
		List:  lines.page(v, flatten(v.StackName(), diff)),
		Added: actions[checkpoint.Added], Removed: actions[checkpoint.Removed],
		Moved: actions[checkpoint.Moved], Replaced: actions[checkpoint.Replaced],
		Changed: actions[checkpoint.Changed], Outputs: len(diff.Outputs), Opaque: diff.Opaque,
	}
}

func flatten(name stack.Name, diff checkpoint.Diff) (all []diffLine) {
	const propertiesEach = 5
	add := func(c diffLine) {
		if len(c.Properties) == 0 {
			all = append(all, c)
		}
		for part := range slices.Chunk(c.Properties, propertiesEach) {
			c.Properties = part
			all = append(all, c)
			c.Continued = true
		}
	}
	if len(diff.Outputs) > 0 {
		outputs := checkpoint.ResourceChange{Action: checkpoint.Changed, Properties: diff.Outputs}
		add(diffLine{ResourceChange: outputs, IsOutputs: true})
	}
	for _, r := range diff.Resources {
		add(diffLine{ResourceChange: r, Link: resourceLink(name, r.Address)})
	}
	return all
}

func (c diffLine) weigh() int {
	const markup = 60 // in the measure of text that is yet to be escaped
	weight := weighLabel(c.Label) + weightOf(c.FormerAddress, c.FormerID)
	for _, p := range c.Values() {
		weight += markup + weightOf(p.Path, p.Before, p.After)
	}
	return weight
}

// A value is a changed property as it is shown. Before or After is empty where it is absent.
type value struct {
	Path, Before, After string
	Note                checkpoint.Note
}

// Rest is what shows of a value in which only a secret has changed. It is empty if all of the value is secret.
func (v value) Rest() string {
	if v.After == `"`+mask.Text+`"` {
		return ""
	}
	return v.After
}

// FormerName is the name from before a move.
func (c diffLine) FormerName() string { return nameOf(checkpoint.Label{Address: c.FormerAddress}) }

func (c diffLine) Values() (values []value) {
	for _, p := range c.Properties {
		before, after := string(p.Before), string(p.After)
		if p.Note == "" {
			before, after = fromFirstDifference(before, after)
		}
		values = append(values, value{short(p.Path), long(before), long(after), p.Note})
	}
	return values
}

// fromFirstDifference drops a long common start, or two values that are cut would look the same.
func fromFirstDifference(a, b string) (string, string) {
	const context = 60
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	if common <= shortText {
		return a, b
	}
	rest := func(text string) string { return "…" + strings.ToValidUTF8(text[common-context:], "") }
	return rest(a), rest(b)
}
