package historyfile

import (
	"context"
	"io"
)

// Checked says what a sound file holds.
type Checked struct {
	Versions int
	// Problems are what the file's source could not read.
	Problems []string
}

// Check reads a file to its end.
func Check(ctx context.Context, file io.Reader, secret string, progress func(done, total int)) (Checked, error) {
	const noLimit = 1<<30 - 1 // A line may be twice as long, which still fits a 32-bit int.
	source, err := Read(file, secret, noLimit)
	if err != nil {
		return Checked{}, err
	}
	h, err := source.Open(ctx)
	if err != nil {
		return Checked{}, err
	}
	var checked Checked
	for i := range h.Index {
		entry, err := h.Read(ctx, i)
		if err != nil {
			return checked, err
		}
		checked.Problems = append(checked.Problems, entry.Problems...)
		if entry.Version.Number > 0 {
			checked.Versions++
		}
		progress(i+1, len(h.Index))
	}
	_, err = io.Copy(io.Discard, file)
	return checked, err
}
