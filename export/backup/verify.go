package backup

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// VerifyReport says what was checked of a backup.
type VerifyReport struct {
	upkeep.VerifyReport

	File string    `json:"file"`
	AsOf time.Time `json:"asOf"`
	// Problems are about the file itself, and about the stacks that cannot be read at all.
	Problems []string `json:"problems,omitempty"`
}

// Damaged reports whether anything is wrong.
func (r VerifyReport) Damaged() bool { return len(r.Problems) > 0 || r.VerifyReport.Damaged() }

// Verify checks every byte of the file, and all that verifying a store would.
func (b *Backup) Verify(ctx context.Context, options export.Options) (VerifyReport, error) {
	report, err := b.verify(ctx, options)
	if err != nil || !report.Damaged() {
		return report, err
	}
	content := note{Size: b.file.Size(), Cause: outcome.Stacks}
	if len(report.Problems) > 0 {
		content.Cause = outcome.Damaged
	}
	// An earlier pass must not stand. The exit status says the same where no note can be written.
	_ = b.at.dir.addNote(ctx, noteFile{backup: b.at.name, at: time.Now(), verdict: Failed}, content)
	return report, nil
}

func (b *Backup) verify(ctx context.Context, options export.Options) (VerifyReport, error) {
	report := VerifyReport{File: b.Name, AsOf: b.Manifest.AsOf}
	if _, err := sealed.Select(ctx, b, options.Pattern); err != nil {
		return report, err
	}
	if err := archive.Check(b.file); err != nil {
		if !fault.IsDamage(err) {
			return report, err
		}
		report.Problems = append(report.Problems, err.Error())
	}
	lost, err := b.lostParts(ctx)
	if err != nil {
		return report, err
	}
	report.Problems = append(report.Problems, lost...)

	mounted, err := b.mount(ctx, options)
	if err != nil {
		return report, err
	}
	defer mounted.Close()
	report.Problems = append(report.Problems, export.Report{Stacks: mounted.absent}.Problems()...)
	report.VerifyReport, err = mounted.store.Upkeep.VerifyOnly(ctx, options.Operator, options.Pattern)
	return report, err
}

// lostParts says which of the parts that belong to no stack do not open.
func (b *Backup) lostParts(ctx context.Context) ([]string, error) {
	var lost []string
	if _, err := b.Team(ctx); err != nil {
		if !fault.IsDamage(err) {
			return nil, err
		}
		lost = append(lost, "its users, tokens, grants, trust rules and webhooks are lost: "+err.Error())
	}
	if err := b.checkAuditLog(ctx); err != nil {
		if !fault.IsDamage(err) {
			return nil, err
		}
		lost = append(lost, "part of its audit log is lost: "+err.Error())
	}
	return lost, nil
}

func (b *Backup) checkAuditLog(ctx context.Context) error {
	for _, err := range b.Audit(ctx, time.Time{}) {
		if err != nil {
			return err
		}
	}
	return nil
}
