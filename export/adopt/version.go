package adopt

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/line"
	"github.com/statekeep/statekeep/internal/stack"
)

const highestNumber = 10_000_000

// addEntry turns an entry into the stack's next version. An earlier state may be lost, but never the current one.
func (im *stackImport) addEntry(ctx context.Context, entry stream.Entry, key string, isCurrent bool) error {
	if entry.State == nil && isCurrent {
		return fault.Invalid.Errorf("its current state cannot be read: %s", strings.Join(entry.Problems, "; "))
	}
	im.report.Problems = append(im.report.Problems, entry.Problems...)
	if err := im.overlap.checkContinues(im.target.Tool, entry, isCurrent); err != nil {
		return err
	}
	v := sanitized(entry.Version)
	v.Source = &history.Source{Place: im.source.Place, Key: key}
	if err := im.ensureCreated(ctx, v, entry); err != nil {
		return err
	}
	if im.isUseless(v, entry) {
		return nil
	}

	next := im.target.Head.Number + 1
	switch {
	case v.Refused, v.Kind == history.KindCreate:
		v.Number = 0
	case v.Number == 0:
		v.Number = next
	case v.Number < next && im.overlap.known[key]:
		return nil // The source is an older history file.
	case v.Number < next || v.Number > highestNumber:
		return fault.Conflict.Errorf("the source's version %d cannot follow version %d here", v.Number, next-1)
	case v.Number > next:
		im.target.CompleteFrom = v.Number
	}
	return fault.Within(im.appendVersion(ctx, v, entry, isCurrent), "%s", v)
}

func (im *stackImport) needsCreation() bool {
	return im.target.Tool == stack.Pulumi && im.target.Head.ID == uuid.Nil
}

// ensureCreated gives a new Pulumi stack its version 0, unless v is that version.
func (im *stackImport) ensureCreated(ctx context.Context, v history.Version, entry stream.Entry) error {
	isCreation := v.Kind == history.KindCreate && entry.State != nil
	if !im.needsCreation() || v.Refused || isCreation {
		return nil
	}
	creation := stream.NewPulumiStack(pulumistate.Empty())
	creation.Version.EndedAt = v.StartedAt
	return im.appendVersion(ctx, sanitized(creation.Version), creation, false)
}

// isUseless reports whether an entry makes no version.
func (im *stackImport) isUseless(v history.Version, entry stream.Entry) bool {
	// Of the entries whose state is lost, only a Pulumi update still has something to tell.
	if entry.State == nil && (v.Refused || im.target.Tool != stack.Pulumi) {
		return true
	}
	return v.Kind == history.KindCreate && !im.needsCreation()
}

func (im *stackImport) appendVersion(ctx context.Context, v history.Version, entry stream.Entry, isCurrent bool) error {
	v, state, err := im.describe(v, entry, isCurrent)
	if err != nil {
		return err
	}
	if !v.Refused {
		v.Follow(im.head)
		if v.Program.Config == nil {
			v.CarryConfig(im.head)
		}
	}
	if !im.dryRun {
		v, err = im.upload(ctx, v, state, entry.Events)
		if err != nil {
			return err
		}
	}
	im.versions = append(im.versions, v)
	if !v.Refused {
		im.head = v
		im.target.Head = v.Head()
	}
	if v.Number > 0 {
		im.report.Versions++
	}
	return nil
}

// upload stores a version's objects, and reads its state back.
func (im *stackImport) upload(ctx context.Context, v history.Version, state, events []byte) (history.Version, error) {
	payload := history.Payload{Events: events}
	if state != nil {
		payload.State = history.NewDocument(state)
	}
	if err := im.batch.Add(ctx, &v, payload); err != nil {
		return v, err
	}
	return v, im.store.History.Check(ctx, im.target.Keys, v)
}

var plainWord = regexp.MustCompile(`^[a-z-]{1,40}$`)

// sanitized makes what a source has said of a version fit for the catalog.
func sanitized(v history.Version) history.Version {
	v.ID = uuid.New()
	v.State = history.Content{}
	v.EndedAt = plausibleTime(v.EndedAt, time.Now())
	v.StartedAt = plausibleTime(v.StartedAt, v.EndedAt)
	v.Author = fmt.Sprintf("%.200s", line.Of(v.Author))
	v.Flags = slices.DeleteFunc(v.Flags, func(word history.Flag) bool { return !plainWord.MatchString(word) })
	if !plainWord.MatchString(string(v.Kind)) {
		v.Kind = history.KindUpdate
	}
	switch v.Result {
	case history.Succeeded, history.Saved, history.Cancelled, history.Expired, history.Refused:
	default:
		v.Result = history.Failed
	}
	return v
}

func plausibleTime(at, otherwise time.Time) time.Time {
	if at.Unix() <= 0 || at.Year() > 2200 {
		at = otherwise
	}
	return at.UTC().Truncate(time.Microsecond)
}
