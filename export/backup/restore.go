package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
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
	in.Doubt = stack.Doubt{Cause: stack.Restored, AsOf: b.Manifest.AsOf}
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
	return restore{backup: b, target: target, filledByThis: filledByThis, addToLive: addToLive}.run(ctx)
}

type restore struct {
	backup *Backup
	target *sealed.Target
	// filledByThis is set if the target has its contents from this restore, or from an earlier run of it.
	filledByThis bool
	addToLive    bool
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
		if !r.filledByThis {
			report.Notef("it is in this store, and nothing is overwritten: to replace it, delete and purge it first")
		}
		return nil
	}
	if !r.target.Transfer.Unfinished && !r.addToLive {
		return fault.Conflict.Errorf(
			"this backup has been restored here, and the stack was left out or purged since: --stack adds it")
	}
	return r.target.Copy(ctx, listed, report)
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
