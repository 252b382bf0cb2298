package console

import (
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/inspect"
)

// A percent is a place across the chart, so that it stretches while its text keeps its size.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

// Heights are in pixels.
const chartTop, chartBottom = 24, 184

// A chart shows the number of resources over versions, as steps, from a floor of zero.
type chart struct {
	Points []point
	Levels []level
}

type level struct{ Count, Y int }

// A point is one version. It has the stretch from Left to Right.
type point struct {
	Left, Center, Right, Width percent
	// FromY is where the version before it stood.
	FromY, Y, Height int

	Number, Growth int
	Link, Label    string
	Cliff, Failed  bool
	// AfterGap is set where the version before is not on the chart, so that the step may be another's.
	AfterGap bool
	// Numbered and Captioned are for the few points that have room for text.
	Numbered, Captioned bool
}

func chartOf(t inspect.Timeline) (c chart) {
	versions := slices.Clone(t.Versions)
	if t.Before != nil {
		versions = append(versions, *t.Before) // or a cliff at the edge of the page would not show
	}
	versions = slices.DeleteFunc(versions, func(v history.Version) bool { return !v.Counted() })
	if len(versions) == 0 {
		return c
	}
	slices.Reverse(versions)
	byResources := func(a, b history.Version) int { return a.State.Resources - b.State.Resources }
	highest := slices.MaxFunc(versions, byResources)
	step := roundStep(highest.State.Resources)
	ceiling := step * max(1, (highest.State.Resources+step-1)/step)
	heightOf := func(count int) int { return chartBottom - (chartBottom-chartTop)*count/ceiling }
	for count := 0; count <= ceiling; count += step {
		c.Levels = append(c.Levels, level{count, heightOf(count)})
	}

	const numbers = 6
	width := 100 / percent(len(versions))
	every := (len(versions) + numbers - 1) / numbers
	deepest := 0
	for i, v := range versions {
		before, now := versions[max(0, i-1)].State.Resources, v.State.Resources
		left := width * percent(i)
		follows := i > 0 && versions[i-1].Number == v.Number-1
		c.Points = append(c.Points, point{
			Left: left, Center: left + width/2, Right: left + width, Width: width,
			FromY: heightOf(before), Y: heightOf(now), Height: chartBottom - heightOf(now),
			Number: v.Number, Growth: now - before, Link: versionLink(t.Stack.Name, v.Number),
			Label:    fmt.Sprintf("Version %d: %s %s, %s", v.Number, verb(v), v.Result, count(now, "resource")),
			Cliff:    now < before && (v.Trip != nil || (follows && 2*now <= before)),
			AfterGap: !follows, Failed: !v.Result.IsClean(),
			Numbered: (len(versions)-1-i)%every == 0,
		})
		if p := c.Points[i]; p.Cliff && (!c.Points[deepest].Cliff || p.Growth <= c.Points[deepest].Growth) {
			deepest = i
		}
	}
	c.Points[deepest].Captioned = c.Points[deepest].Cliff
	return c
}

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that reaches count in a few steps.
func roundStep(count int) int {
	const steps = 5
	for power := 1; ; power *= 10 {
		for _, factor := range []int{1, 2, 5} {
			if steps*factor*power >= count {
				return factor * power
			}
		}
	}
}
