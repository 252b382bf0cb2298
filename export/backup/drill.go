package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/store"
)

// A Drill proves that a backup restores.
type Drill struct {
	// File is the backup. Without one, a copy of the live store is made for the drill, and not kept.
	File string
	// Location has the backup's key, and says where the live store is.
	Location store.Location
	// StoreNamed says that the operator has named the live store. One in the default place hears only of its own
	// backups.
	StoreNamed bool
	// OpenLive opens the store at Location.
	OpenLive export.Opener
	// Serve returns the handler of a server.
	Serve func(*store.Store) http.Handler
}

// DrillReport is for an auditor.
type DrillReport struct {
	// Passed says that nothing was wrong. Verdict is unproven if that still does not count as proof, and Caveat says
	// why.
	Passed  bool            `json:"passed"`
	Verdict outcome.Verdict `json:"verdict"`
	Caveat  string          `json:"caveat,omitempty"`
	Cause   outcome.Cause   `json:"cause,omitempty"`
	// Recorded is set if a store has the verdict, for its console, metrics and webhooks.
	Recorded bool `json:"recorded"`

	At    time.Time `json:"at"`
	File  string    `json:"file,omitempty"`
	Store string    `json:"store,omitempty"`
	AsOf  time.Time `json:"asOf,omitzero"`
	// Pattern selects the stacks that the verdict is about.
	Pattern string `json:"pattern,omitempty"`
	// Key is the slot that opened the backup.
	Key            string  `json:"key,omitempty"`
	RestoreSeconds float64 `json:"restoreSeconds"`

	// Intact is set if every byte of the file matches its checksum.
	Intact bool `json:"intact"`
	// Stacks were restored, with Versions that were all opened. Served were also read through their tool's protocol.
	Stacks   int `json:"stacks"`
	Versions int `json:"versions"`
	Served   int `json:"served"`
	// ProvenStacks passed every check, whatever became of FailedStacks.
	ProvenStacks int      `json:"provenStacks"`
	FailedStacks []string `json:"failedStacks,omitempty"`
	// Secrets were decrypted by the server. ClientSecrets and ClientStates have keys that only the clients hold.
	Secrets       int `json:"secrets"`
	ClientSecrets int `json:"clientSecrets"`
	ClientStates  int `json:"clientStates"`

	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// ErrVerdictNotSaved is in the error of a drill that has a report, which the live store could not keep.
var ErrVerdictNotSaved = errors.New("the verdict could not be saved")

// Run restores a backup into a scratch store, and reads that store as clients would. Whatever goes wrong with the
// backup is in the report. An error means that the drill could not start, or is [ErrVerdictNotSaved].
func (d Drill) Run(ctx context.Context, options export.Options) (DrillReport, error) {
	r := &drillRun{Drill: d, options: options}
	drill := r.drillKept
	if d.File == "" {
		drill = r.drillCopy
	}
	if d.File == "" || d.StoreNamed {
		live, err := d.OpenLive(ctx, store.Options{})
		if err != nil {
			return DrillReport{}, err
		}
		defer live.Close()
		r.live = live
	} else if _, err := KeyAt(d.Location); err != nil {
		return DrillReport{}, err
	}

	r.judge(ctx, drill)
	if errors.Is(r.failure, job.ErrNoMatch) {
		return DrillReport{}, r.failure
	}
	r.leaveNote(ctx)
	if r.live == nil {
		r.tellDefaultStore(ctx)
	} else if err := r.saveVerdict(ctx, r.live); err != nil {
		return r.report, fmt.Errorf("%w: %w", ErrVerdictNotSaved, err)
	}
	return r.report, nil
}

// A drillRun is one drill, with its report so far.
type drillRun struct {
	Drill
	options export.Options
	// live is nil if no live store takes part.
	live   *store.Store
	report DrillReport

	// kept has no name until the backup has been found, and none for a copy that is not kept.
	kept place
	// note is what is known of that backup.
	note note
	// failure is the first problem that is not one stack's. Unlike those, it quotes no state.
	failure error
}

func (r *drillRun) fail(err error) {
	r.report.Problems = append(r.report.Problems, err.Error())
	if r.failure == nil {
		r.failure = err
	}
}

func (r *drillRun) failStack(name string, problems []string) {
	for _, problem := range problems {
		r.report.Problems = append(r.report.Problems, name+": "+problem)
	}
	if len(problems) > 0 && !slices.Contains(r.report.FailedStacks, name) {
		r.report.FailedStacks = append(r.report.FailedStacks, name)
	}
}

func (r *drillRun) drillCopy(ctx context.Context) error {
	folder, err := newScratchFolder()
	if err != nil {
		return err
	}
	defer folder.Close()
	at := directory{tree.Folder(folder)}.fileAt("drill" + archive.Extension)
	if _, err := createAt(ctx, r.options, r.live, at, Retention{}); err != nil {
		return err
	}
	r.report.Caveat = "it tried a copy that was made for it, and no backup that is kept"
	return r.perform(ctx, at)
}

func (r *drillRun) drillKept(ctx context.Context) error {
	at, err := parseAddress(ctx, r.File)
	if err != nil {
		return err
	}
	r.report.File = at.String()
	var liveID uuid.UUID
	if r.live != nil {
		liveID = r.live.ID
	}
	at, err = at.orNewest(ctx, liveID)
	if err != nil {
		return err
	}
	return r.drillAt(ctx, at)
}

// drillAt first notes what a listing says of the backup, which may not open.
func (r *drillRun) drillAt(ctx context.Context, kept place) error {
	r.report.File = kept.String()
	// Opening the file says what is wrong with it, and needs no right to list.
	if file, exists, _ := kept.dir.stat(ctx, kept.name); exists {
		r.kept = kept
		r.note.Size = file.Size
		r.report.AsOf = file.Modified.UTC()
	}
	if name, isDated := parseDated(kept.name); isDated {
		r.report.AsOf = name.asOf
	}
	return r.perform(ctx, kept)
}

func (r *drillRun) perform(ctx context.Context, at place) error {
	b, err := at.open(ctx, r.Location.KeyURL())
	if err != nil {
		return err
	}
	defer b.Close()
	r.describe(ctx, b)
	if err := archive.Check(b.file); err != nil {
		r.fail(err)
	} else {
		r.report.Intact = true
	}
	return r.restoreAndRead(ctx, b)
}

func (r *drillRun) describe(ctx context.Context, b *Backup) {
	r.report.Store = b.Manifest.Store.String()
	r.report.AsOf = b.Manifest.AsOf
	r.report.Key = b.Ring().List().Opener
	r.report.Pattern = cmp.Or(r.options.Pattern.String(), b.Manifest.Pattern, "*")
	r.note.Stacks = new(liveStacks(b.Manifest))
	if r.report.Caveat == "" && r.Location.HasOnlyKeysBesideData(ctx, b.Ring()) {
		r.report.Caveat = "only the key beside the data opens this backup, and that key would be lost with the data"
	}
}
