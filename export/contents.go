package export

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// contents is a bundle whose keys and records have been opened.
type contents struct {
	stream.Bundle

	keys     *encryption.Keys
	versions []history.Version
	recorded []history.Recorded
	objects  []history.Object
	head     history.Version
}

// openBundle puts damaged records in the report, and leaves them out.
func openBundle(ctx context.Context, source stream.Sealed, listed catalog.Stack, report *StackReport) (c *contents, err error) {
	report.describe(listed)
	c = &contents{}
	if c.Bundle, err = source.Bundle(ctx, listed); err != nil {
		return nil, err
	}
	if c.keys, err = source.Ring().Unwrap(listed.ID, c.Keys); err != nil {
		return nil, err
	}
	report.Notes = slices.Clone(c.Notes)
	for _, sealed := range c.Versions {
		version, err := history.OpenSealed(c.keys, sealed)
		if err != nil {
			report.problem("%v", err)
			continue
		}
		c.versions, c.recorded = append(c.versions, version), append(c.recorded, history.Recorded{Version: version, Sealed: sealed})
		if version.Number > 0 {
			report.Versions++
		}
		if version.ID == c.Stack.Head.ID {
			c.head = version
		}
	}
	report.Problems = append(report.Problems, history.Missing(c.Stack, c.versions)...)
	c.objects = history.ObjectsOf(c.versions)
	return c, nil
}

// eachObject passes on the wanted objects as they are stored, once their seals have been checked. Damaged ones go in the report.
func (c *contents) eachObject(ctx context.Context, wanted []history.Object, report *StackReport, take func(history.Object, []byte) error) error {
	for _, object := range wanted {
		sealed, err := c.Read(ctx, object.ID)
		if err == nil {
			err = checkSeal(c.keys, object, sealed)
		}
		if fault.IsDamage(err) {
			report.problem("%s: %v", c.userOf(object), err)
			continue
		}
		if err == nil {
			err = take(object, sealed)
		}
		if err != nil {
			return err
		}
		report.Objects, report.Bytes = report.Objects+1, report.Bytes+int64(len(sealed))
	}
	return nil
}

func checkSeal(keys *encryption.Keys, object history.Object, sealed []byte) error {
	opener, err := keys.Open(bytes.NewReader(sealed), encryption.Label{Kind: object.Kind, ID: object.ID})
	if err == nil {
		_, err = io.Copy(io.Discard, opener)
	}
	return err
}

func (c *contents) userOf(object history.Object) history.Version {
	return c.versions[slices.IndexFunc(c.versions, func(v history.Version) bool {
		return v.State.Object == object.ID || v.State.Base == object.ID || v.Events == object.ID
	})]
}

// persistently runs a copy from a live store again if that found damage, since a collection may have removed an old
// version under it. A stack that was purged meanwhile is no error.
func persistently(report *StackReport, attempt func() error) error {
	err := attempt()
	if err == nil && len(report.Problems) > 0 {
		*report = StackReport{}
		err = attempt()
	}
	if errors.Is(err, fault.Gone) {
		report.Outcome, report.Notes = Unchanged, []string{"it was purged meanwhile"}
		return nil
	}
	return err
}
