// Package backup writes a store into one sealed file, and does all that can be done with such a file: verify it,
// restore it, extract its states, and drill its restore.
package backup

import (
	"context"
	"errors"
	"io"
	"os"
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

// Create writes a backup of a store that may be serving. address is a file, a folder or a bucket's URL. keep, unless 0,
// is how many backups to leave in that folder; a backup that found damage removes none.
func Create(
	ctx context.Context, options export.Options, from *store.Store, address string, keep int,
) (CreateReport, error) {
	report, err := create(ctx, options, from, address, keep)
	if options.DryRun {
		return report, err
	}
	result := outcome.Outcome{Action: audit.BackUp}
	if err != nil {
		result.Detail = "it could not finish: " + err.Error()
	} else {
		result.Passed = report.Complete()
		result.Detail = report.File + ": " + report.Summary()
	}
	saveErr := from.Upkeep.SaveOutcome(ctx, options.Operator, result, options.Pattern.All())
	if err != nil {
		return report, err
	}
	return report, saveErr
}

// create is [Create], without saving the outcome in the store.
func create(
	ctx context.Context, options export.Options, from *store.Store, address string, keep int,
) (CreateReport, error) {
	now, err := from.Catalog.Now(ctx)
	if err != nil {
		return CreateReport{}, err
	}
	manifest := archive.Manifest{ID: uuid.New(), Store: from.ID, Pattern: options.Pattern.String(), AsOf: now}
	dir, name, err := parseAddress(ctx, address)
	if err != nil {
		return CreateReport{}, err
	}
	if name != "" && keep > 0 {
		return CreateReport{}, fault.Invalid.Errorf(`--keep needs a folder or a prefix: end it with "/"`)
	}
	if name == "" {
		name = datedNameOf(manifest)
	}
	if err := dir.checkFree(ctx, name); err != nil {
		return CreateReport{}, err
	}

	c := &creation{
		Options:  options,
		source:   sealed.Source{Store: from, WithRunning: true},
		manifest: manifest,
		report:   CreateReport{Report: export.Report{DryRun: options.DryRun}, File: dir.pathOf(name), AsOf: now},
	}
	if options.DryRun {
		err = c.write(ctx, discard{})
	} else {
		err = dir.put(ctx, name, func(file *os.File) error { return c.writeAndCheck(ctx, file) })
	}
	if err != nil {
		return c.report, err
	}
	if keep > 0 && c.report.Complete() {
		c.report.Removed, err = dir.prune(ctx, name, keep, options.DryRun)
	}
	return c.report, err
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
