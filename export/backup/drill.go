package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// A Drill proves that a backup restores.
type Drill struct {
	// File is the backup. Without one, the live store is backed up first.
	File string
	// Location has the backup's key, and says where the live store is.
	Location store.Location
	// StoreNamed says that the operator has named the live store, which then keeps the verdict on a File too.
	StoreNamed bool
	// OpenLive opens the store at Location.
	OpenLive export.Opener
	// Serve returns the handler of a server.
	Serve func(*store.Store) http.Handler
}

// DrillReport is for an auditor.
type DrillReport struct {
	Passed bool      `json:"passed"`
	At     time.Time `json:"at"`
	File   string    `json:"file,omitempty"`
	Store  string    `json:"store,omitempty"`
	AsOf   time.Time `json:"asOf,omitzero"`
	// Pattern selects the stacks that the verdict is about.
	Pattern string `json:"pattern,omitempty"`
	// Key is the slot that opened the backup.
	Key            string  `json:"key,omitempty"`
	RestoreSeconds float64 `json:"restoreSeconds"`

	// Stacks were restored, with Versions that were all opened. Served were also read through their tool's protocol.
	Stacks   int `json:"stacks"`
	Versions int `json:"versions"`
	Served   int `json:"served"`
	// Secrets were decrypted by the server. ClientSecrets and ClientStates have keys that only the clients hold.
	Secrets       int `json:"secrets"`
	ClientSecrets int `json:"clientSecrets"`
	ClientStates  int `json:"clientStates"`

	Problems []string `json:"problems,omitempty"`
}

// ErrVerdictNotSaved is in the error of a drill that has a report, which the live store could not keep.
var ErrVerdictNotSaved = errors.New("the verdict could not be saved")

// Run restores a backup into a scratch store, and reads that store as clients would. Whatever goes wrong with the
// backup is in the report. An error means that the drill could not start, or is [ErrVerdictNotSaved].
func (d Drill) Run(ctx context.Context, options export.Options) (DrillReport, error) {
	if d.File != "" && !d.StoreNamed {
		if _, err := KeyAt(d.Location); err != nil {
			return DrillReport{}, err
		}
		return d.judge(ctx, options, nil), nil
	}
	live, err := d.OpenLive(ctx, store.Options{})
	if err != nil {
		return DrillReport{}, err
	}
	defer live.Close()
	report := d.judge(ctx, options, live)
	if err := saveVerdict(ctx, options.Operator, live, report); err != nil {
		return report, fmt.Errorf("%w: %w", ErrVerdictNotSaved, err)
	}
	return report, nil
}

func saveVerdict(ctx context.Context, by upkeep.Operator, live *store.Store, report DrillReport) error {
	outcome := outcome.Outcome{Action: audit.Drill, Passed: report.Passed}
	if report.Store == "" {
		// No backup was opened, so the problem quotes no state and may go into the audit log.
		outcome.Detail = "passed: false, " + report.Problems[0]
	} else {
		outcome.Detail = fmt.Sprintf("passed: %t, %d stacks of %s, %d versions, store %s as of %s, restored in %.1f s",
			report.Passed, report.Stacks, report.Pattern, report.Versions,
			report.Store, report.AsOf.Format(time.RFC3339), report.RestoreSeconds)
	}
	wholeStore := report.Pattern == "*" && report.Store == live.ID.String()
	return live.Upkeep.SaveOutcome(ctx, by, outcome, wholeStore)
}

// A drillRun is one drill, with its report so far.
type drillRun struct {
	Drill

	options export.Options
	// live is nil if no live store takes part.
	live   *store.Store
	report DrillReport
}

func (d Drill) judge(ctx context.Context, options export.Options, live *store.Store) DrillReport {
	r := &drillRun{Drill: d, options: options, live: live, report: DrillReport{At: time.Now().UTC(), File: d.File}}
	if err := r.perform(ctx); err != nil {
		r.addProblems(err.Error())
	}
	r.report.Passed = len(r.report.Problems) == 0
	return r.report
}

func (r *drillRun) addProblems(problems ...string) {
	r.report.Problems = append(r.report.Problems, problems...)
}

func (r *drillRun) perform(ctx context.Context) error {
	address := r.File
	if address == "" {
		folder, err := newScratchFolder()
		if err != nil {
			return err
		}
		defer folder.Close()
		address = filepath.Join(string(folder), "drill"+archive.Extension)
		// The file is not kept, so the store must not count it as its last backup.
		if _, err := create(ctx, r.options, r.live, address, 0); err != nil {
			return err
		}
	}
	var liveID uuid.UUID
	if r.live != nil {
		liveID = r.live.ID
	}
	b, err := open(ctx, address, r.Location.KeyURL(), liveID)
	if err != nil {
		return err
	}
	defer b.Close()
	r.describe(b)
	if err := archive.Check(b.file); err != nil {
		r.addProblems(err.Error())
	}
	return r.restoreAndRead(ctx, b)
}

func (r *drillRun) describe(b *Backup) {
	if r.File != "" {
		r.report.File = b.Name
	}
	r.report.Store = b.Manifest.Store.String()
	r.report.AsOf = b.Manifest.AsOf
	r.report.Key = b.Ring().List().Opener
	r.report.Pattern = cmp.Or(r.options.Pattern.String(), b.Manifest.Pattern, "*")
}

func (r *drillRun) restoreAndRead(ctx context.Context, b *Backup) error {
	folder, err := newScratchFolder()
	if err != nil {
		return err
	}
	defer folder.Close()
	token := auth.NewSecret()
	openScratch := func(ctx context.Context, options store.Options) (*store.Store, error) {
		options.AdminToken = token
		return store.Open(ctx, b.scratchLocation(folder), options)
	}

	began := time.Now()
	restored, err := b.Restore(ctx, r.options, scratchDestination(openScratch), false)
	if err != nil {
		return err
	}
	r.report.RestoreSeconds = time.Since(began).Seconds()
	r.addProblems(restored.Problems()...)
	r.addProblems(restored.Lost...)

	scratch, err := openScratch(ctx, store.Options{})
	if err != nil {
		return err
	}
	defer scratch.Close()
	if err := r.verify(ctx, scratch); err != nil {
		return err
	}
	return r.readAsClients(ctx, b.Manifest, scratch, token)
}

func (r *drillRun) verify(ctx context.Context, scratch *store.Store) error {
	verified, err := scratch.Upkeep.Verify(ctx, r.options.Operator)
	// What was found before an error belongs in the report too.
	r.report.Stacks = verified.Stacks
	r.report.Versions = verified.Versions
	r.addProblems(verified.DamagedRecords...)
	for _, findings := range verified.Findings {
		for _, damage := range findings.Damage {
			r.addProblems(findings.Stack + ": " + damage)
		}
	}
	return err
}

// readAsClients serves the scratch store on loopback, and reads each current state through its tool's protocol.
func (r *drillRun) readAsClients(
	ctx context.Context, manifest archive.Manifest, scratch *store.Store, token string,
) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	loopback := &http.Server{Handler: r.Serve(scratch), ReadHeaderTimeout: time.Minute}
	defer loopback.Close()
	go func() { _ = loopback.Serve(listener) }() // A failure shows in the reads.

	reader, err := newDrillReader(ctx, scratch, "http://"+listener.Addr().String(), token)
	if err != nil {
		return err
	}
	defer reader.Close()
	expected := slices.DeleteFunc(slices.Clone(manifest.Stacks), func(listed archive.Listed) bool {
		row := listed.Stack
		return row.Deleted() || row.Head.ID == uuid.Nil || !r.options.Pattern.Matches(row.Name)
	})
	reports, err := job.ForEach(ctx, r.options.Operator, "reading through the protocols", expected, reader.read)
	read := export.Report{Stacks: reports}
	r.addProblems(read.Problems()...)
	r.report.Served = read.Count(export.Copied)
	r.report.Secrets = int(reader.secrets.Load())
	r.report.ClientSecrets = int(reader.clientSecrets.Load())
	r.report.ClientStates = int(reader.clientStates.Load())
	return err
}
