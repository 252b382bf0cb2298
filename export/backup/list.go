package backup

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Listing has the backups in one place, the oldest first.
type Listing struct {
	Backups []Listed `json:"backups"`
}

// Listed is one backup, as its name and its notes describe it.
type Listed struct {
	File string `json:"file"`
	// AsOf is the file's own time where the name has none.
	AsOf time.Time `json:"asOf"`
	Size int64     `json:"size"`
	// Stacks is nil for a backup without a note that counts them.
	Stacks *int `json:"stacks,omitempty"`
	// Partial is set for a dated backup of only some stacks.
	Partial bool `json:"partial,omitempty"`

	Verdict   Verdict       `json:"verdict"`
	Cause     outcome.Cause `json:"cause,omitempty"`
	VerdictAt time.Time     `json:"verdictAt,omitzero"`
}

// List describes the backups in a folder or under a prefix. It opens none of them, and so needs no key.
func List(ctx context.Context, address string) (Listing, error) {
	dir, err := openDirectory(ctx, address)
	if err != nil {
		return Listing{}, err
	}
	files, err := dir.listFiles(ctx)
	if err != nil {
		return Listing{}, err
	}
	notes, err := dir.listNotes(ctx)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Backups: []Listed{}}
	for _, file := range files {
		if path.Ext(file.Key) != archive.Extension && notes[file.Key] == nil {
			continue
		}
		listed, err := dir.describe(ctx, file, notes[file.Key])
		if err != nil {
			return Listing{}, err
		}
		listing.Backups = append(listing.Backups, listed)
	}
	slices.SortStableFunc(listing.Backups, func(a, b Listed) int { return a.AsOf.Compare(b.AsOf) })
	return listing, nil
}

func (d directory) describe(ctx context.Context, file tree.File, notes []noteFile) (Listed, error) {
	name, isDated := parseDated(file.Key)
	if !isDated {
		name = dated{asOf: file.Modified.UTC()}
	}
	backup := shelved{dated: name, size: file.Size, notes: notes}
	if err := d.readNotes(ctx, &backup); err != nil {
		return Listed{}, err
	}
	listed := Listed{
		File: d.pathOf(file.Key), AsOf: name.asOf, Size: file.Size, Partial: !name.isWhole(),
		Stacks: backup.last.stacks, Verdict: backup.last.verdict, Cause: backup.last.cause,
	}
	if listed.Verdict != NotDrilled {
		listed.VerdictAt = backup.last.at
	}
	return listed, nil
}

// A Lister shows the backups of a server's schedule to its admins.
type Lister struct {
	db *catalog.DB
	to string
}

// NewLister returns the lister of the place that the schedule backs up to, which may be none.
func NewLister(db *catalog.DB, to string) Lister { return Lister{db: db, to: to} }

// IsScheduled reports whether the server has such a place.
func (l Lister) IsScheduled() bool { return l.to != "" }

// List takes an admin of all stacks.
func (l Lister) List(ctx context.Context, caller auth.Caller) (Listing, error) {
	if err := auth.LogDenial(ctx, l.db, caller.CheckOn(audit.Examine, stack.Pattern{})); err != nil {
		return Listing{}, err
	}
	return List(ctx, l.to)
}
