package export

import (
	"context"
	"crypto/sha256"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export/diy"
	"github.com/statekeep/statekeep/export/passphrase"
	"github.com/statekeep/statekeep/export/stackconfig"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/export/tffiles"
	"github.com/statekeep/statekeep/export/tree"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

// An Ejection says where to write stacks so that their tools can do without a server.
type Ejection struct {
	Folder string
	// Passphrase is what service secrets are encrypted under.
	Passphrase string
	ConfigDir  string
	Freeze     bool
}

var errNoPassphrase = fault.Invalid.Errorf("its secrets need a new key: set PULUMI_CONFIG_PASSPHRASE")

type ejector struct {
	Ejection

	run      Run
	store    *store.Store
	projects stackconfig.Projects
	key      func() (*passphrase.Key, error)
}

// Eject writes every stack that is not deleted. It never replaces a state that it did not write.
func Eject(ctx context.Context, run Run, from *store.Store, to Ejection) (Report, error) {
	return eject(ctx, run, from, from.ID, to)
}

// eject derives the salt from the store's ID, so that a second run writes the same bytes.
func eject(ctx context.Context, run Run, from *store.Store, storeID uuid.UUID, to Ejection) (report Report, _ error) {
	e := &ejector{Ejection: to, run: run, store: from, key: sync.OnceValues(func() (*passphrase.Key, error) {
		if to.Passphrase == "" {
			return nil, errNoPassphrase
		}
		salt := sha256.Sum256(storeID[:])
		return passphrase.New(to.Passphrase, salt[:passphrase.SaltSize])
	})}
	all, err := sealedStore{store: from}.Stacks(ctx)
	if err == nil {
		all, err = selected(run, slices.DeleteFunc(all, catalog.Stack.Deleted), nameOfRow)
	}
	if err == nil {
		e.projects, err = findProjects(to.ConfigDir)
	}
	if err != nil {
		return report, err
	}
	report.DryRun = run.DryRun
	report.Stacks, err = inParallel(ctx, run, "writing", all, e.eject)
	return report, err
}

func (e *ejector) eject(ctx context.Context, listed catalog.Stack, report *StackReport) error {
	report.describe(listed)
	stack, err := e.open(ctx, listed.Name)
	if err != nil {
		return err
	}
	h, folder, layout := stack.history(), e.Folder, tffiles.LayoutOf(stack.Name)
	if report.Notes = h.Notes; len(h.Index) == 0 {
		report.Outcome, report.Notes = Unchanged, []string{"it has never had a state"}
		return nil
	}
	if stack.Name.Org != catalog.DefaultOrg {
		folder = filepath.Join(folder, "orgs", stack.Name.Org)
	}
	if stack.Tool == catalog.Pulumi {
		layout = diy.LayoutOf(stack.Name, h)
	}
	sink := folderSink{folder: tree.Folder(folder), layout: layout, entries: len(h.Index), dryRun: e.run.DryRun}
	sink.read = func(ctx context.Context, index int, report *StackReport) (stream.Entry, error) {
		return e.read(ctx, h, index, report)
	}
	if err := sink.write(ctx, report); err != nil {
		return err
	}
	if stack.Tool == catalog.Pulumi {
		e.rewriteConfig(ctx, stack, h, report)
	}
	return nil
}

// open freezes only a stack that can be written out, and then looks again, since a writer may have got in before that.
func (e *ejector) open(ctx context.Context, name catalog.Name) (*plainStack, error) {
	caller := access.Operator(e.run.Actor)
	stack, err := openPlain(ctx, e.store, caller, name, false)
	if err == nil && slices.ContainsFunc(stack.versions, usesService) {
		_, err = e.key()
	}
	if err != nil || !e.Freeze || e.run.DryRun || stack.Freeze != nil {
		return stack, err
	}
	if _, err := e.store.Stacks.Freeze(ctx, caller, name, "it has been ejected, and lives in another backend now"); err != nil {
		return nil, err
	}
	return openPlain(ctx, e.store, caller, name, false)
}

// read returns an entry with its service secrets under the passphrase.
func (e *ejector) read(ctx context.Context, h stream.History, index int, report *StackReport) (stream.Entry, error) {
	entry, err := h.Read(ctx, index)
	if report.Problems = append(report.Problems, entry.Problems...); err != nil || entry.Secrets == nil {
		return entry, err
	}
	key, err := e.key()
	if err != nil {
		return entry, err
	}
	state, err := pulumistate.Parse(entry.State)
	if err == nil {
		err = checkRevealed(entry, state, index == len(h.Index)-1, report)
	}
	if err == nil {
		state, entry.Version.Program.Config, err = entry.Reseal(state, key.Encrypt)
	}
	if err != nil {
		return entry, err
	}
	entry.State, report.Secrets = state.WithPassphrase(key.Salt()).Text(), len(entry.Secrets)
	return entry, nil
}

func (e *ejector) rewriteConfig(ctx context.Context, stack *plainStack, h stream.History, report *StackReport) {
	head := stack.versions[len(stack.versions)-1]
	if !usesService(head) && head.State.SecretsProvider != "" {
		return
	}
	if len(e.projects.Files(stack.Name)) == 0 {
		if usesService(head) {
			report.note("Pulumi.%s.yaml needs the passphrase's salt and secrets: run this again with --config-dir", stack.Name.Stack)
		}
		return
	}
	key, err := e.key()
	if err != nil {
		report.problem("its config file: %v", err)
		return
	}
	rewrite := configRewrite{reveal: h.Reveal, seal: key.Encrypt, salt: key.Salt(), dryRun: e.run.DryRun, done: func(string) bool { return false }}
	rewrite.apply(ctx, e.projects, stack.Name, report)
}
