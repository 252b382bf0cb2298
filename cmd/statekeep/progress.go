package main

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// unknownTotal turns a bar into a count.
const unknownTotal = -1

// progress draws a bar for each step of a long command, if it has a terminal to draw on.
type progress struct {
	terminal io.Writer
	step     string
	bar      *progressbar.ProgressBar
}

func (p *progress) show(step string, done, total int) {
	if !isTerminal(p.terminal) {
		return
	}
	if step != p.step {
		p.clear()
		p.step = step
		p.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.terminal),
			progressbar.OptionSetDescription(step),
			progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish(),
		)
	}
	_ = p.bar.Set(done) // A bar that cannot be drawn is no reason to stop.
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
