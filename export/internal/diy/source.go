package diy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
)

// legacyProject is the project of a legacy stack that never had a resource to name one.
const legacyProject = "legacy"

var currentFile = regexp.MustCompile(`^((?:[^/]+/)?[^/]+)\.json(?:\.gz|\.zst)?$`)

// A source is one stack of a backend.
type source struct {
	files tree.Tree
	// path is project/stack, or in the legacy layout only the stack.
	path string
}

// Stacks returns a backend's stacks, named as if they were in org.
func Stacks(ctx context.Context, files tree.Tree, org string) ([]stream.Stack, error) {
	listed, err := files.List(ctx, stacksDir)
	if err != nil {
		return nil, err
	}
	paths := map[string]bool{}
	for _, file := range listed {
		if stackPath := stackPathOf(file); stackPath != "" {
			paths[stackPath] = true
		}
	}
	var all []stream.Stack
	for _, stackPath := range slices.Sorted(maps.Keys(paths)) {
		all = append(all, source{files: files, path: stackPath}.describe(ctx, org))
	}
	orphans, err := orphanedHistories(ctx, files, paths)
	for _, stackPath := range orphans {
		lost := source{files: files, path: stackPath}.named(org)
		lost.Open = stream.Failing(fault.Invalid.Errorf("its state file %s%s.json is gone, and its history is not: "+
			"copy the .json.bak beside it, or the last checkpoint in %s%[2]s, to that name. "+
			"Either can be behind the state that was lost, so check a preview before the next update",
			stacksDir, stackPath, historyDir))
		all = append(all, lost)
	}
	return all, err
}

// orphanedHistories returns the paths that have updates and are not among those with a state. `pulumi stack rm` removes
// a stack's history, so each has lost its state in some other way.
func orphanedHistories(ctx context.Context, files tree.Tree, withState map[string]bool) ([]string, error) {
	listed, err := files.List(ctx, historyDir)
	orphans := map[string]bool{}
	for _, file := range listed {
		stackPath := path.Dir(strings.TrimPrefix(file.Key, historyDir))
		if !withState[stackPath] && updateFile.MatchString(path.Base(file.Key)) {
			orphans[stackPath] = true
		}
	}
	return slices.Sorted(maps.Keys(orphans)), err
}

// stackPathOf returns the path of the stack whose current state is in the file, or else the empty string.
func stackPathOf(file tree.File) string {
	match := currentFile.FindStringSubmatch(strings.TrimPrefix(file.Key, stacksDir))
	if match == nil {
		return ""
	}
	return match[1]
}

// named describes the stack as far as its path does.
func (s source) named(org string) stream.Stack {
	name := stack.Name{Org: org, Project: path.Dir(s.path), Stack: path.Base(s.path)}
	if s.isLegacy() {
		name.Project = legacyProject
	}
	return stream.Stack{Name: name, Tool: stack.Pulumi, Place: s.files.String() + "/" + stacksDir + s.path}
}

func (s source) describe(ctx context.Context, org string) stream.Stack {
	found := s.named(org)
	if s.isLegacy() {
		project, err := s.projectByURNs(ctx)
		if err != nil {
			found.Open = stream.Failing(err)
			return found
		}
		found.Name.Project = cmp.Or(project, legacyProject)
	}
	found.Open = s.open
	found.Lock = s.lock
	return found
}

func (s source) isLegacy() bool { return !strings.Contains(s.path, "/") }

// projectByURNs returns the project that the stack's URNs name, if any. It looks through the history too, since a
// destroyed stack has no URN left.
func (s source) projectByURNs(ctx context.Context) (string, error) {
	current, _, err := s.current(ctx)
	if err != nil {
		return "", err
	}
	if home, named := current.Home(); named {
		return home.Project, nil
	}
	all, err := s.updates(ctx)
	if err != nil {
		return "", err
	}
	for _, u := range slices.Backward(all) {
		state, err := s.checkpointOf(ctx, u)
		if err != nil {
			continue // Reading the history will report this file.
		}
		if home, named := state.Home(); named {
			return home.Project, nil
		}
	}
	return "", nil
}

// current returns the current state and its time. Of several files with different compressions, it takes the newest,
// as the CLI does.
func (s source) current(ctx context.Context) (*pulumistate.State, time.Time, error) {
	variants, err := s.files.List(ctx, stacksDir+s.path+".json")
	if err != nil {
		return nil, time.Time{}, err
	}
	variants = slices.DeleteFunc(variants, func(file tree.File) bool { return stackPathOf(file) != s.path })
	if len(variants) == 0 {
		return nil, time.Time{}, errors.New("the stack has just been removed there")
	}
	slices.SortStableFunc(variants, func(a, b tree.File) int { return a.Modified.Compare(b.Modified) })
	newest := variants[len(variants)-1]
	state, err := tree.Parse(ctx, s.files, newest, parseCheckpoint)
	return state, newest.Modified, err
}

func parseCheckpoint(text []byte) (*pulumistate.State, error) {
	state, err := pulumistate.ParseFile(text)
	if errors.Is(err, pulumistate.ErrNoState) {
		return pulumistate.Empty(), nil
	}
	return state, err
}

func (s source) open(ctx context.Context) (stream.History, error) {
	if err := s.checkUnlocked(ctx); err != nil {
		return stream.History{}, err
	}
	all, err := s.updates(ctx)
	if err != nil {
		return stream.History{}, err
	}
	current, modified, err := s.current(ctx)
	if err != nil {
		return stream.History{}, err
	}
	tags, err := s.tags(ctx)
	if err != nil {
		return stream.History{}, err
	}
	complete, err := s.endsWith(ctx, all, current)
	if err != nil {
		return stream.History{}, err
	}

	h := stream.History{Tags: tags}
	for _, u := range all {
		h.Index = append(h.Index, stream.Mark{Key: strconv.FormatInt(u.nanoseconds, 10)})
	}
	// An import, a rename and the `pulumi state` commands leave no history, so their result is one more entry.
	if !complete {
		h.Index = append(h.Index, stream.Mark{Key: string(pack.DigestOf(current.Text()))})
	}
	h.Read = func(ctx context.Context, index int) (stream.Entry, error) {
		if index == len(all) {
			return finalEntry(current, modified, len(all) > 0), nil
		}
		return s.read(ctx, all[index])
	}
	return h, nil
}

// endsWith reports whether the last of the updates left the given state.
func (s source) endsWith(ctx context.Context, all []update, state *pulumistate.State) (bool, error) {
	if len(all) == 0 {
		return false, nil
	}
	last, err := s.checkpointOf(ctx, all[len(all)-1])
	if errors.Is(err, fault.Invalid) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return bytes.Equal(last.Text(), state.Text()), nil
}

// finalEntry is the entry for a current state that no update left.
func finalEntry(current *pulumistate.State, modified time.Time, hasUpdates bool) stream.Entry {
	entry := stream.NewPulumiStack(current)
	if _, hasResources := current.Home(); hasUpdates || hasResources {
		entry.Version.Kind = history.KindImport
		entry.Version.Program.Message = "The state as it was found, after changes that left no history"
	}
	entry.Version.EndedAt = modified
	return entry
}

func (s source) tags(ctx context.Context) (stack.Tags, error) {
	key := stacksDir + s.path + tagsSuffix
	listed, err := s.files.List(ctx, key)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 || listed[0].Key != key {
		return nil, nil
	}
	file, err := tree.Parse(ctx, s.files, listed[0], rawjson.Parse[tagsFile])
	return file.Tags, err
}
