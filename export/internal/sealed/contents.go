package sealed

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/stack"
)

// Contents is a bundle whose keys and versions have been opened.
type Contents struct {
	stream.Bundle

	Head    history.Version
	Objects []history.Object

	keys *encryption.Keys
	// intact has the versions that opened.
	intact []history.Sealed
}

// Open reads one stack of a source. It reports damaged versions as problems, and leaves them out.
func Open(
	ctx context.Context, source stream.Sealed, listed stack.Row, report *export.StackReport,
) (*Contents, error) {
	report.Describe(listed)
	bundle, err := source.Bundle(ctx, listed)
	if err != nil {
		return nil, err
	}
	keys, err := source.Ring().Unwrap(listed.ID, bundle.Keys)
	if err != nil {
		return nil, err
	}
	report.Notes = slices.Clone(bundle.Notes)

	contents := &Contents{Bundle: bundle, keys: keys}
	var versions []history.Version
	for _, stored := range bundle.Versions {
		opened, err := history.Unseal(keys, stored)
		if err != nil {
			report.Problemf("%v", err)
			continue
		}
		version := opened.Version
		versions = append(versions, version)
		contents.intact = append(contents.intact, opened)
		if version.Number > 0 {
			report.Versions++
		}
		if version.ID == bundle.Stack.Head.ID {
			contents.Head = version
		}
	}
	report.Problems = append(report.Problems, history.Missing(bundle.Stack, versions)...)
	contents.Objects = history.ObjectsOf(versions)
	return contents, nil
}

// EachObject calls take with each of the objects as it is stored, once its seal has been checked. It reports damaged
// objects as problems, and leaves them out.
func (c *Contents) EachObject(
	ctx context.Context, objects []history.Object, report *export.StackReport,
	take func(object history.Object, content []byte) error,
) error {
	for _, object := range objects {
		if err := c.takeObject(ctx, object, report, take); err != nil {
			return err
		}
	}
	return nil
}

func (c *Contents) takeObject(
	ctx context.Context, object history.Object, report *export.StackReport, take func(history.Object, []byte) error,
) error {
	ctx, endScope := memory.Scope(ctx)
	defer endScope()
	// The size of events is not known, nor that of a keyframe whose own version is gone.
	if err := memory.Await(ctx, cmp.Or(object.Size, c.Head.State.Size)); err != nil {
		return err
	}
	content, err := c.readChecked(ctx, object)
	if fault.IsDamage(err) {
		report.Problemf("%s: %v", c.firstVersionWith(object), err)
		return nil
	}
	if err != nil {
		return err
	}
	if err := take(object, content); err != nil {
		return err
	}
	report.CountObject(int64(len(content)))
	return nil
}

func (c *Contents) readChecked(ctx context.Context, object history.Object) ([]byte, error) {
	content, err := c.Read(ctx, object.ID)
	if err != nil {
		return nil, err
	}
	plain, err := c.keys.Open(bytes.NewReader(content), encryption.Label{Kind: object.Kind, ID: object.ID})
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.Discard, plain); err != nil {
		return nil, err
	}
	return content, nil
}

func (c *Contents) firstVersionWith(object history.Object) history.Version {
	i := slices.IndexFunc(c.intact, func(intact history.Sealed) bool {
		v := intact.Version
		return v.State.Object == object.ID || v.State.Base == object.ID || v.Events == object.ID
	})
	return c.intact[i].Version
}

// RetryOnDamage reads a stack from a live store, and reads it once more if that reported a problem: gc may have removed
// an old version during the first attempt. For a stack that was purged meanwhile, it returns nil and no error.
func RetryOnDamage(report *export.StackReport, attempt func() (*Contents, error)) (*Contents, error) {
	contents, err := attempt()
	if err == nil && len(report.Problems) > 0 {
		*report = export.StackReport{}
		contents, err = attempt()
	}
	if errors.Is(err, fault.Gone) {
		report.Outcome = export.Unchanged
		report.Notes = []string{"it was purged meanwhile"}
		return nil, nil
	}
	return contents, err
}
