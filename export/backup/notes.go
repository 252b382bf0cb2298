package backup

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/outcome"
)

// notesFolder lies beside the backups, and has a small file for each thing that was learnt of one. So a backup's
// verdict is known to whoever prunes or restores, with no store and no key.
const notesFolder = ".statekeep-notes/"

// A Verdict is the last thing that is known of a backup. Its text is stored format.
type Verdict string

// A backup is Incomplete if the store was damaged when it was written.
const (
	NotDrilled Verdict = "not-drilled"
	Incomplete Verdict = "incomplete"
	Passed             = Verdict(outcome.Passed)
	Unproven           = Verdict(outcome.Unproven)
	Failed             = Verdict(outcome.Failed)
)

// A note is what one run learnt of a backup. Its JSON is stored format. It is not sealed, and so holds only counts.
type note struct {
	// Size tells the backup from another file that has since been given its name.
	Size int64 `json:"size"`
	// Stacks is nil if the backup could not be opened.
	Stacks *int          `json:"stacks,omitempty"`
	Cause  outcome.Cause `json:"cause,omitempty"`
}

// A noteFile is a note as a listing shows it.
type noteFile struct {
	backup  string
	at      time.Time
	verdict Verdict
}

var noteName = regexp.MustCompile(`^` + regexp.QuoteMeta(notesFolder) + `(.+)\.(\d{1,18})\.([a-z-]+)\.json$`)

func (n noteFile) key() string {
	return fmt.Sprintf("%s%s.%d.%s.json", notesFolder, n.backup, n.at.UnixMicro(), n.verdict)
}

func (d directory) addNote(ctx context.Context, file noteFile, content note) error {
	err := d.files.Create(ctx, file.key(), tree.Bytes(rawjson.Encode(content)))
	return fault.Within(err, "the note beside the backup could not be written")
}

// listNotes returns the notes by the names of their backups, the oldest first.
func (d directory) listNotes(ctx context.Context) (map[string][]noteFile, error) {
	files, err := d.files.List(ctx, notesFolder)
	if err != nil {
		return nil, err
	}
	notes := map[string][]noteFile{}
	for _, file := range files {
		parts := noteName.FindStringSubmatch(file.Key)
		if parts == nil {
			continue
		}
		micros, _ := strconv.ParseInt(parts[2], 10, 64) // The pattern lets only a number through.
		found := noteFile{backup: parts[1], at: time.UnixMicro(micros).UTC(), verdict: Verdict(parts[3])}
		notes[found.backup] = append(notes[found.backup], found)
	}
	for _, ofOne := range notes {
		slices.SortFunc(ofOne, func(a, b noteFile) int { return a.at.Compare(b.at) })
	}
	return notes, nil
}

func (d directory) readNote(ctx context.Context, file noteFile) (note, error) {
	const largest = 1 << 10
	opened, err := d.files.Open(ctx, tree.File{Key: file.key()})
	if err != nil {
		return note{}, err
	}
	defer opened.Close()
	text, err := io.ReadAll(io.LimitReader(opened, largest))
	if err != nil {
		return note{}, err
	}
	content, _ := rawjson.Decode[note](text) // A damaged note has no size, and so is about no backup.
	return content, nil
}

func (d directory) removeNotes(ctx context.Context, notes []noteFile) error {
	for _, file := range notes {
		if err := d.files.Delete(ctx, file.key()); err != nil {
			return err
		}
	}
	return nil
}
