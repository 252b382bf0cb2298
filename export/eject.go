package export

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export/diy"
	"github.com/statekeep/statekeep/export/passphrase"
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

var errNoPassphrase = fault.Invalid.Errorf("its secrets need a new key: set PULUMI_CONFIG_PASSPHRASE to something that is not empty")

type ejector struct {
	Ejection

	run     Run
	store   *store.Store
	configs configs
	key     func() (*passphrase.Key, error)
}

// Eject writes every stack that is not deleted. It never replaces a state that it did not write.
func Eject(ctx context.Context, run Run, from *store.Store, to Ejection) (Report, error) {
	return eject(ctx, run, from, from.ID, to)
}

// Extract is [Eject] for a backup.
func (b *Backup) Extract(ctx context.Context, run Run, e Ejection) (report Report, _ error) {
	err := b.mounted(ctx, run, func(scratch *store.Store, absent []StackReport) (err error) {
		report, err = eject(ctx, run, scratch, b.Manifest.Store, e)
		report.Stacks = append(report.Stacks, slices.DeleteFunc(absent, func(stack StackReport) bool { return stack.Deleted })...)
		return err
	})
	return report, err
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
	if err != nil {
		return report, err
	}
	all = slices.DeleteFunc(all, catalog.Stack.Deleted)
	chosen, err := selected(run, all, nameOfRow)
	if err == nil {
		e.configs, err = findConfigs(to.ConfigDir, namesOf(all, nameOfRow), &report)
	}
	if err != nil {
		return report, err
	}
	report.DryRun, report.Notes = run.DryRun, append(report.Notes, e.strangers(ctx, namesOf(all, nameOfRow))...)
	report.Stacks, err = inParallel(ctx, run, "writing", chosen, e.eject)
	return report, err
}

func (e *ejector) folderOf(org string) tree.Folder {
	if org == catalog.DefaultOrg {
		return tree.Folder(e.Folder)
	}
	return tree.Folder(filepath.Join(e.Folder, "orgs", org))
}

// strangers names the folder's Pulumi stacks that the store lacks: one that was renamed would be there twice.
func (e *ejector) strangers(ctx context.Context, names []catalog.Name) (notes []string) {
	known, orgs := map[catalog.Name]bool{}, map[string]bool{catalog.DefaultOrg: true}
	for _, name := range names {
		known[name], orgs[name.Org] = true, true
	}
	for _, org := range slices.Sorted(maps.Keys(orgs)) {
		found, _ := diy.Stacks(ctx, e.folderOf(org), org) // writing there will fail too, and say why
		for _, stack := range found {
			if !known[stack.Name] {
				notes = append(notes, fmt.Sprintf("The folder also has %s, which is no stack here. If that was renamed or deleted, remove it there.", stack.Name))
			}
		}
	}
	return notes
}

func (e *ejector) eject(ctx context.Context, listed catalog.Stack, report *StackReport) error {
	report.describe(listed)
	stack, sink, err := e.open(ctx, listed.Name)
	// Only a stack that can be written out is frozen. A writer may have got in before that, so it is opened again.
	if err == nil && e.Freeze && !e.run.DryRun && stack.Freeze == nil {
		_, err = e.store.Stacks.Freeze(ctx, access.Operator(e.run.Actor), listed.Name, "it has been ejected, and lives in another backend now")
		if err == nil {
			report.note("it is frozen here now")
			stack, sink, err = e.open(ctx, listed.Name)
		}
	}
	if err != nil {
		return err
	}
	if len(stack.versions) == 0 {
		report.Outcome = Unchanged
		report.note("it has never had a state")
		return nil
	}
	h := stack.history()
	report.Notes = append(report.Notes, h.Notes...)
	if err := sink.write(ctx, report); err != nil || stack.Tool != catalog.Pulumi {
		return err
	}
	e.rewriteConfig(ctx, stack, h, report)
	return nil
}

// open fails for a stack that could not be written.
func (e *ejector) open(ctx context.Context, name catalog.Name) (*plainStack, *folderSink, error) {
	stack, err := openPlain(ctx, e.store, access.Operator(e.run.Actor), name, false)
	if err == nil && slices.ContainsFunc(stack.versions, usesService) {
		_, err = e.key()
	}
	if err != nil {
		return nil, nil, err
	}
	h := stack.history()
	sink := &folderSink{folder: e.folderOf(name.Org), layout: tffiles.LayoutOf(name), entries: len(h.Index), dryRun: e.run.DryRun}
	if stack.Tool == catalog.Pulumi {
		sink.layout = diy.LayoutOf(name, h)
	}
	sink.read = func(ctx context.Context, index int, report *StackReport) (stream.Entry, error) {
		return e.read(ctx, h, index, report)
	}
	sink.found, err = sink.existing(ctx)
	return stack, sink, err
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
	hasFiles := len(e.configs.projects.Files(stack.Name)) > 0
	if !mayUseService(head) || (!hasFiles && !usesService(head) && e.Passphrase == "") {
		return
	}
	key, err := e.key()
	if err != nil {
		report.problem("its config file: %v", err)
		return
	}
	rewrite := configRewrite{reveal: h.Reveal, seal: key.Encrypt, salt: key.Salt(), dryRun: e.run.DryRun, done: func(string) bool { return false }}
	rewrite.checkSalt = func(salt string) error {
		if salt == rewrite.salt || !usesService(head) {
			return nil
		}
		if _, err := passphrase.Open(e.Passphrase, salt); err != nil {
			return errors.New("it is under another passphrase than the state that was written: use that one, or get the file back from git")
		}
		return nil
	}
	e.configs.rewrite(ctx, stack.Name, rewrite, "needs the passphrase's salt, and its secrets encrypted anew", report)
}
