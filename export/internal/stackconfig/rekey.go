package stackconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Rekeying puts the service secrets in a stack's config files under the stack's new key.
type Rekeying struct {
	// Reveal decrypts with the old key, and Seal encrypts with the new one.
	Reveal func(context.Context, []string) (stream.Secrets, error)
	Seal   func(context.Context, stream.Secrets) (byOld map[string]string, _ error)
	// RevealDone, unless nil, decrypts what is under the new key already.
	RevealDone func(context.Context, []string) (stream.Secrets, error)
	// Salt, unless empty, goes in each file, even one without secrets.
	Salt string
	// CheckSalt, unless nil, judges a file that has a salt already.
	CheckSalt func(salt string) error
	// Need tells a person what a file needs, if none is found.
	Need   string
	DryRun bool
}

var errOtherKey = errors.New("none of its secrets opens with this stack's key, so it is unchanged")

// Rekey rewrites each of a stack's files, and reports what became of them.
func (f Folder) Rekey(ctx context.Context, name stack.Name, r Rekeying, report *export.StackReport) {
	paths := f.files(name)
	switch {
	case f.root == "":
		report.Notef("Pulumi.%s.yaml %s: --config-dir does that", name.Stack, r.Need)
	case len(paths) == 0:
		report.Notef("Pulumi.%s.yaml %s, and was not found below %s", name.Stack, r.Need, f.root)
	}
	for _, path := range paths {
		changed, err := r.applyTo(ctx, path)
		switch {
		case errors.Is(err, errOtherKey) && f.orgCounts[withoutOrg(name)] > 1:
			report.Notef("%s was taken for another org's", path)
		case err != nil:
			report.Problemf("%s: %v", path, err)
		case changed && r.DryRun:
			report.Notef("%s would be rewritten", path)
		case changed:
			report.Notef("%s was rewritten: commit it", path)
		}
	}
}

func (r Rekeying) applyTo(ctx context.Context, path string) (changed bool, _ error) {
	file, err := Read(path)
	if err != nil {
		return false, err
	}
	if file.Salt != "" && r.CheckSalt != nil {
		return false, r.CheckSalt(file.Salt)
	}
	if !file.UsesService() {
		return false, nil
	}
	pending := file.Ciphertexts
	if r.RevealDone != nil {
		done, err := r.RevealDone(ctx, pending)
		if err != nil {
			return false, err
		}
		pending = done.Lacking(pending)
	}
	if len(pending) == 0 && r.Salt == "" {
		return false, nil
	}

	secrets, err := r.Reveal(ctx, pending)
	if err != nil {
		return false, err
	}
	unopened := len(secrets.Lacking(pending))
	if unopened > 0 && unopened == len(file.Ciphertexts) {
		return false, errOtherKey
	}
	if unopened > 0 {
		return false, fmt.Errorf("%d of its secrets do not open with this stack's key, so it is unchanged", unopened)
	}
	if r.DryRun {
		return true, nil
	}
	byOld, err := r.Seal(ctx, secrets)
	if err != nil {
		return false, err
	}
	var resealed []string
	for _, old := range file.Ciphertexts {
		resealed = append(resealed, cmp.Or(byOld[old], old))
	}
	return true, file.Rewrite(resealed, r.Salt)
}
