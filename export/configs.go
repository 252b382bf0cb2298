package export

import (
	"cmp"
	"context"
	"errors"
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
	salt string
	// checkSalt, unless nil, judges a file that has a salt already.
	checkSalt func(salt string) error
	dryRun    bool
}

// configs are the config files below --config-dir. Those name no org, so stacks of several can seem to share one.
type configs struct {
	folder   string
	projects stackconfig.Projects
	sharers  map[[2]string]int
}

func findConfigs(folder string, names []catalog.Name, report *Report) (c configs, err error) {
	c = configs{folder: folder, sharers: map[[2]string]int{}}
	for _, name := range names {
		c.sharers[[2]string{name.Project, name.Stack}]++
	}
	if folder != "" {
		c.projects, report.Notes, err = stackconfig.Find(folder)
	}
	return c, err
}

var errOtherKey = errors.New("none of its secrets opens with this stack's key, so it is unchanged")

// rewrite applies c to each of a stack's files. Without any, it notes what such a file needs.
func (all configs) rewrite(ctx context.Context, name catalog.Name, c configRewrite, needs string, report *StackReport) {
	paths := all.projects.Files(name)
	switch {
	case len(paths) > 0:
	case all.folder == "":
		report.note("Pulumi.%s.yaml %s: --config-dir does that", name.Stack, needs)
	default:
		report.note("Pulumi.%s.yaml %s, and was not found below %s", name.Stack, needs, all.folder)
	}
	for _, path := range paths {
		switch changed, err := c.applyTo(ctx, path); {
		case errors.Is(err, errOtherKey) && all.sharers[[2]string{name.Project, name.Stack}] > 1:
			report.note("%s was taken for another org's", path)
		case err != nil:
			report.problem("%s: %v", path, err)
		case changed && c.dryRun:
			report.note("%s would be rewritten", path)
		case changed:
			report.note("%s was rewritten: commit it", path)
		}
	}
}

func (c configRewrite) applyTo(ctx context.Context, path string) (changed bool, _ error) {
	file, err := stackconfig.Read(path)
	switch {
	case err == nil && file.Salt != "" && c.checkSalt != nil:
		return false, c.checkSalt(file.Salt)
	case err != nil || !file.UsesService():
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
	switch closed := len(slices.DeleteFunc(todo, secrets.Has)); {
	case closed > 0 && closed == len(file.Ciphertexts):
		return false, errOtherKey
	case closed > 0:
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
