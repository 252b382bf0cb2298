package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/export/stackconfig"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/internal/catalog"
)

// A configRewrite moves the secrets in a stack's config files to the stack's new key.
type configRewrite struct {
	reveal func(context.Context, []string) (stream.Secrets, error)
	// done reports whether a ciphertext is under the new key already.
	done func(ciphertext string) bool
	seal stream.Sealer
	// salt, unless empty, goes in each file, even one without secrets.
	salt   string
	dryRun bool
}

func findProjects(folder string) (stackconfig.Projects, error) {
	if folder == "" {
		return stackconfig.Projects{}, nil
	}
	return stackconfig.Find(folder)
}

// apply reports whether the stack has any config file.
func (c configRewrite) apply(ctx context.Context, projects stackconfig.Projects, name catalog.Name, report *StackReport) (found bool) {
	paths := projects.Files(name)
	for _, path := range paths {
		switch changed, err := c.applyTo(ctx, path); {
		case err != nil:
			report.problem("%s: %v", path, err)
		case changed && c.dryRun:
			report.note("%s would be rewritten", path)
		case changed:
			report.note("%s was rewritten: commit it", path)
		}
	}
	return len(paths) > 0
}

func (c configRewrite) applyTo(ctx context.Context, path string) (changed bool, _ error) {
	file, err := stackconfig.Read(path)
	if err != nil || !file.UsesService() {
		return false, err
	}
	todo := slices.DeleteFunc(slices.Clone(file.Ciphertexts), c.done)
	if len(todo) == 0 && c.salt == "" {
		return false, nil
	}
	secrets, err := c.reveal(ctx, todo)
	if err != nil {
		return false, err
	}
	if closed := len(slices.DeleteFunc(todo, secrets.Has)); closed > 0 {
		return false, fmt.Errorf("%d of its secrets do not open with this stack's key, so it is unchanged", closed)
	}
	next, sealed := slices.Clone(file.Ciphertexts), map[string]string{}
	for old, plain := range secrets {
		sealed[old] = c.seal(old, plain)
	}
	for i, old := range next {
		next[i] = cmp.Or(sealed[old], old)
	}
	if c.dryRun {
		return true, nil
	}
	return true, file.Rewrite(next, c.salt)
}
