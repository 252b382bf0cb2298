package historyfile

import (
	"context"
	"io"
)

// Checked says what a sound file holds.
type Checked struct {
	Versions int
	// Problems are what its source could not read.
	Problems []string
}

// Check reads a file to its end.
func Check(ctx context.Context, file io.Reader, secret string, progress func(done, total int)) (checked Checked, _ error) {
	const noLimit = 1<<30 - 1 // twice this still fits an int
	stack, err := Read(file, secret, noLimit)
	if err != nil {
		return checked, err
	}
	h, err := stack.Open(ctx)
	for i := 0; err == nil && i < len(h.Index); i++ {
		entry, err := h.Read(ctx, i)
		if err != nil {
			return checked, err
		}
		if checked.Problems = append(checked.Problems, entry.Problems...); entry.Version.Number > 0 {
			checked.Versions++
		}
		progress(i+1, len(h.Index))
	}
	if err == nil {
		_, err = io.Copy(io.Discard, file)
	}
	return checked, err
}
