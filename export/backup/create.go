// Package backup writes a store into one sealed file, and does all that can be done with such a file: verify it,
// restore it, extract its states, and drill its restore.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// CreateReport says what a backup holds.
type CreateReport struct {
	export.Report

	File string    `json:"file"`
	Size int64     `json:"size"`
	AsOf time.Time `json:"asOf"`
	// Keys are the slots that open the backup.
	Keys    []string `json:"keys"`
	Removed []string `json:"removed,omitempty"`
}

// Create writes a backup of a store that may be serving. address is a file, a folder or a bucket's URL. keep says which
// backups to leave in that folder; a backup that found damage removes none.
func Create(
	ctx context.Context, options export.Options, from *store.Store, address string, keep Retention,
) (CreateReport, error) {
	at, err := parseAddress(ctx, address)
	if err != nil {
		return CreateReport{}, err
	}
	if at.name != "" && !keep.KeepsAll() {
		return CreateReport{}, fault.Invalid.Errorf(`--keep needs a folder or a prefix: end it with "/"`)
	}
	report, err := createAt(ctx, options, from, at, keep)
	if options.DryRun || errors.Is(err, job.ErrNoMatch) {
		return report, err
	}
	saveErr := from.Upkeep.SaveOutcome(ctx, options.Operator, report.outcome(at.String(), err), options.Pattern.All())
	if err != nil {
		return report, err
	}
	return report, saveErr
}

// outcome is that of a run which was to write at a place, and ended with err.
func (r CreateReport) outcome(place string, err error) outcome.Outcome {
	o := outcome.Outcome{Action: audit.BackUp, Verdict: outcome.Failed, File: cmp.Or(r.File, place), AsOf: r.AsOf}
	switch {
	case err != nil:
		o.Cause = outcome.CauseOf(err)
		o.Detail = "it could not finish: " + err.Error()
	case !r.Complete():
		o.Cause = outcome.Stacks
		o.Detail = "it lacks what is damaged in the store, of " + someOf(r.Troubled())
	default:
		o.Verdict = outcome.Passed
		o.Detail = fmt.Sprintf("stacks: %d, versions: %d", r.countLive(), r.Total().Versions)
		if deleted := r.Count(export.Copied) - r.countLive(); deleted > 0 {
			o.Detail += fmt.Sprintf(", deleted stacks: %d", deleted)
		}
	}
	return o
}

// someOf names the first few stacks.
func someOf(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// createAt is [Create], without saving the outcome in the store.
func createAt(
	ctx context.Context, options export.Options, from *store.Store, at place, keep Retention,
) (CreateReport, error) {
	now, err := from.Catalog.Now(ctx)
	if err != nil {
		return CreateReport{}, err
	}
	manifest := archive.Manifest{ID: uuid.New(), Store: from.ID, Pattern: options.Pattern.String(), AsOf: now}
	at.name = cmp.Or(at.name, datedOf(manifest).name)
	c := &creation{
		Options:  options,
		source:   sealed.Source{Store: from, WithRunning: true},
		manifest: manifest,
		report:   CreateReport{Report: export.Report{DryRun: options.DryRun}, File: at.String(), AsOf: now},
	}
	if err := c.writeAt(ctx, at); err != nil || keep.KeepsAll() || !c.report.Complete() {
		return c.report, err
	}
	c.report.Removed, err = at.dir.prune(ctx, datedOf(manifest), keep, options.DryRun)
	return c.report, fault.Within(err, "the backup is written, but older ones could not be removed")
}

type discard struct{}

func (discard) WriteAt(content []byte, _ int64) (int, error) { return len(content), nil }

// A creation is one backup while it is written.
type creation struct {
	export.Options

	source   sealed.Source
	manifest archive.Manifest
	selected sealed.Selection
	writer   *archive.Writer
	report   CreateReport
}

func (c *creation) writeAt(ctx context.Context, at place) error {
	if err := at.dir.checkFree(ctx, at.name); err != nil {
		return err
	}
	if c.DryRun {
		return c.write(ctx, discard{})
	}
	if err := at.dir.put(ctx, at.name, func(file *os.File) error { return c.writeAndCheck(ctx, file) }); err != nil {
		return err
	}
	file := noteFile{backup: at.name, at: c.manifest.AsOf, verdict: NotDrilled}
	if !c.report.Complete() {
		file.verdict = Incomplete
	}
	if err := at.dir.addNote(ctx, file, note{Size: c.report.Size, Stacks: new(c.report.countLive())}); err != nil {
		c.report.Notes = append(c.report.Notes, err.Error())
	}
	return nil
}

// countLive counts the stacks in the backup that were not deleted.
func (r CreateReport) countLive() int {
	isAbsent := func(s export.StackReport) bool { return s.Deleted || s.Outcome != export.Copied }
	return len(slices.DeleteFunc(slices.Clone(r.Stacks), isAbsent))
}

func (c *creation) writeAndCheck(ctx context.Context, file *os.File) error {
	if err := c.write(ctx, file); err != nil {
		return err
	}
	return archive.Check(io.NewSectionReader(file, 0, c.report.Size))
}

func (c *creation) write(ctx context.Context, file io.WriterAt) (err error) {
	c.selected, err = sealed.Select(ctx, c.source, c.Pattern)
	if err != nil {
		return err
	}
	// A scheduled job that points at the wrong store must not pass.
	if len(c.selected.Stacks) == 0 {
		return errors.New("this store has no stack to back up")
	}
	c.manifest.Ownership = c.selected.Elsewhere()
	c.report.Notes = c.selected.Notes()
	c.writer = archive.NewWriter(file, c.source.Ring().StoreKeys(), c.manifest)

	c.report.Stacks, err = job.ForEach(ctx, c.Operator, "backing up", c.selected.Stacks, c.writeStack)
	if err != nil {
		return err
	}
	if err := c.writeAudit(ctx); err != nil {
		return err
	}
	return c.finish(ctx)
}

func (c *creation) writeStack(ctx context.Context, listed stack.Row, report *export.StackReport) error {
	writer := c.writer.Stack()
	addObject := func(object history.Object, content []byte) error {
		return job.Fatal(writer.AddObject(object.ID, content))
	}
	contents, err := sealed.RetryOnDamage(report, func() (*sealed.Contents, error) {
		contents, err := sealed.Open(ctx, c.source, listed, report)
		if err != nil {
			return nil, err
		}
		return contents, contents.EachObject(ctx, contents.Objects, report, addObject)
	})
	if err != nil {
		return err
	}
	if contents == nil { // The stack was purged meanwhile.
		return nil
	}
	c.selected.CheckSecrets(contents, report)
	return job.Fatal(writer.Finish(contents.Bundle, report.Versions, contents.Head.State.Digest))
}

func (c *creation) writeAudit(ctx context.Context) error {
	filter := c.selected.AuditFilter(true)
	for page, err := range c.source.Audit(ctx, time.Time{}) {
		if err != nil {
			return err
		}
		if err := c.writer.AddAudit(filter(page)); err != nil {
			return err
		}
	}
	return nil
}

func (c *creation) finish(ctx context.Context) error {
	team, err := c.source.Team(ctx)
	if err != nil {
		return err
	}
	ring := c.source.Store.Ring
	if err := ring.Refresh(ctx); err != nil {
		return err
	}
	for _, slot := range ring.List().Slots {
		c.report.Keys = append(c.report.Keys, slot.URL)
	}
	var omitted []string
	for _, report := range c.report.Stacks {
		if report.Outcome == export.Failed || report.Outcome == export.Skipped {
			omitted = append(omitted, report.Stack)
		}
	}
	c.report.Size, err = c.writer.Finish(team, omitted, c.source.Ring())
	return err
}
