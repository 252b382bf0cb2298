package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// RestoreReport says what came back.
type RestoreReport struct {
	export.Report

	File string    `json:"file"`
	AsOf time.Time `json:"asOf"`
	// Tokens and Trust are suspended, since they may have been removed after AsOf.
	Tokens []string `json:"tokens,omitempty"`
	Trust  []string `json:"trust,omitempty"`
	// AdminToken is a new one, for a store that the restore has filled.
	AdminToken string `json:"adminToken,omitempty"`
	// Webhooks are paused.
	Webhooks []string `json:"webhooks,omitempty"`
	// Lost says what the backup has lost besides stacks.
	Lost []string `json:"lost,omitempty"`
	// Unfinished is set if the store was left unable to serve, because some stack is missing from it.
	Unfinished bool `json:"unfinished,omitempty"`
}

// jobInto describes a restore of the backup.
func (b *Backup) jobInto(to export.Destination, options export.Options) sealed.Job {
	origin := fmt.Sprintf("the restore of backup %s of %s", b.Manifest.ID, b.Manifest.AsOf.Format(time.RFC3339))
	return sealed.Job{Options: options, From: b, To: to, Action: audit.Restore, Origin: origin}
}

// Restore fills a store that has no stacks. With addToLive, a store that is in use gets the stacks that it lacks.
func (b *Backup) Restore(
	ctx context.Context, options export.Options, to export.Destination, addToLive bool,
) (RestoreReport, error) {
	// A pattern that matches nothing fails here, before a store is made for nothing.
	if _, err := sealed.Select(ctx, b, options.Pattern); err != nil {
		return RestoreReport{}, err
	}
	in := b.jobInto(to, options)
	in.Doubt = b.doubt()
	target, err := sealed.OpenTarget(ctx, in)
	if err != nil {
		return RestoreReport{}, err
	}
	defer target.Close()
	if err := target.Select(ctx); err != nil {
		return RestoreReport{}, err
	}

	filledByThis := target.Transfer.Origin == in.Origin && target.Transfer.Pattern == options.Pattern
	if !filledByThis && !addToLive {
		return RestoreReport{}, fault.Conflict.Errorf(
			"this store is in use: choose the stacks to add to it with --stack, or restore into an empty one")
	}
	return restore{backup: b, target: target, addToLive: addToLive}.run(ctx)
}

type restore struct {
	backup    *Backup
	target    *sealed.Target
	addToLive bool
}

func (r restore) run(ctx context.Context) (RestoreReport, error) {
	b, target := r.backup, r.target
	report := RestoreReport{Report: export.Report{DryRun: target.DryRun}, File: b.Name, AsOf: b.Manifest.AsOf}
	restored, err := job.ForEach(ctx, target.Operator, "restoring", target.Selected.Stacks, r.restoreStack)
	if err != nil {
		return report, err
	}
	report.Stacks = slices.Concat(restored, b.omitted(target.Pattern))
	if target.Transfer.Unfinished && !report.Complete() && !target.To.AcceptLoss {
		report.Unfinished = true
		return report, nil
	}

	if err := target.CopyAudit(ctx, time.Time{}); err != nil {
		return report, err
	}
	report.Notes = target.Notes()
	if target.To.AcceptLoss {
		report.Lost, err = b.lostParts(ctx)
		if err != nil {
			return report, err
		}
	}
	fills := target.Transfer.Unfinished && !target.DryRun
	team, err := target.Finish(ctx)
	if err != nil {
		return report, err
	}
	report.describeTeam(team)
	if fills {
		report.AdminToken, err = target.Store.Access.NewAdminToken(ctx, target.Actor)
	}
	return report, err
}

func (r restore) restoreStack(ctx context.Context, listed stack.Row, report *export.StackReport) error {
	report.Describe(listed)
	present, err := r.target.Has(ctx, listed)
	if err != nil {
		return err
	}
	if present {
		report.Outcome = export.Unchanged
		return r.checkIsAsBackedUp(ctx, listed)
	}
	if !r.target.Transfer.Unfinished && !r.addToLive {
		return fault.Conflict.Errorf(
			"this backup has been restored here, and the stack was left out or purged since: --stack adds it")
	}
	return r.target.Copy(ctx, listed, report)
}

// checkIsAsBackedUp fails unless a stack that the target has already is what the restore would have made of it.
func (r restore) checkIsAsBackedUp(ctx context.Context, listed stack.Row) error {
	if r.target.Transfer.Unfinished || listed.Deleted() {
		return nil
	}
	live := r.target.Store
	present, err := registry.ByID(ctx, live.Catalog, listed.ID)
	if err != nil {
		return err
	}
	const ways = "--as NEW restores it beside itself, and --as-new-version on top of itself"
	switch {
	case present.Deleted():
		return fault.Conflict.Errorf("it is in this store, deleted: `statekeep undelete %s` brings it back with all "+
			"its versions, and --as NEW restores the backup's", present.Name)
	case present.Name != listed.Name:
		return fault.Conflict.Errorf("it is in this store as %s, and nothing is overwritten: %s", present.Name, ways)
	}
	err = r.checkHasHead(ctx, present)
	if fault.IsDamage(err) {
		return fault.Conflict.Errorf("it is in this store, damaged, and nothing is overwritten: %s", ways)
	}
	if errors.Is(err, errOtherHead) {
		return fault.Conflict.Errorf("it is in this store at version %d, with another state, and nothing is "+
			"overwritten: %s", present.Head.Number, ways)
	}
	return err
}

var errOtherHead = errors.New("the current state is not the backup's")

func (r restore) checkHasHead(ctx context.Context, present stack.Row) error {
	live := r.target.Store
	keys, err := live.Ring.Keys(ctx, present.ID)
	if err != nil {
		return err
	}
	head, err := history.Head(ctx, live.Catalog, keys, present)
	if err != nil {
		return err
	}
	isBackedUp := func(listed archive.Listed) bool {
		return listed.Stack.ID == present.ID && listed.Digest == head.State.Digest
	}
	switch {
	case !slices.ContainsFunc(r.backup.Manifest.Stacks, isBackedUp):
		return errOtherHead
	case head.ID == uuid.Nil:
		return nil
	}
	return live.History.Check(ctx, keys, head)
}

func (r *RestoreReport) describeTeam(team stream.Team) {
	r.Tokens = team.Lasting(time.Now())
	for _, rule := range team.Rules {
		r.Trust = append(r.Trust, rule.Name)
	}
	for _, hook := range team.Webhooks {
		r.Webhooks = append(r.Webhooks, hook.Name)
	}
}
