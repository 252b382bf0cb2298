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
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/export/tree"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// legacyProject is the project of a legacy stack that never had a resource to name one.
const legacyProject = "legacy"

var (
	currentFile = regexp.MustCompile(`^((?:[^/]+/)?[^/]+)\.json(?:\.gz|\.zst)?$`)
	historyFile = regexp.MustCompile(`^[^/]+-(\d{1,19})(\.history\.json|\.checkpoint\.json)(?:\.gz|\.zst)?$`)
)

// source is one stack of a backend. path is project/stack, or in the legacy layout only the stack.
type source struct {
	files tree.Tree
	path  string
}

// Stacks returns a backend's stacks, named as if they were in org.
func Stacks(ctx context.Context, files tree.Tree, org string) (stacks []stream.Stack, _ error) {
	listed, err := files.List(ctx, stacksDir)
	if err != nil {
		return nil, err
	}
	paths := map[string]bool{}
	for _, file := range listed {
		if match := currentFile.FindStringSubmatch(strings.TrimPrefix(file.Key, stacksDir)); match != nil {
			paths[match[1]] = true
		}
	}
	for _, stackPath := range slices.Sorted(maps.Keys(paths)) {
		s := source{files, stackPath}
		stack := stream.Stack{
			Name: catalog.Name{Org: org, Project: path.Dir(stackPath), Stack: path.Base(stackPath)}, Tool: catalog.Pulumi,
			Place: files.String() + "/" + stacksDir + stackPath, Open: s.open, Fence: s.fence,
		}
		if s.isLegacy() {
			if stack.Name.Project, err = s.projectByURNs(ctx); err != nil {
				stack.Open, stack.Fence = stream.Failing(err), nil
			}
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}

func (s source) isLegacy() bool { return !strings.Contains(s.path, "/") }

// projectByURNs looks through the history too, since a destroyed stack has no URN left.
func (s source) projectByURNs(ctx context.Context) (string, error) {
	current, _, err := s.current(ctx)
	if err != nil {
		return legacyProject, err
	}
	if home, named := current.Home(); named {
		return home.Project, nil
	}
	updates, err := s.updates(ctx)
	for _, u := range slices.Backward(updates) {
		if state, err := s.checkpointOf(ctx, u); err == nil {
			if home, named := state.Home(); named {
				return home.Project, nil
			}
		}
	}
	return legacyProject, err
}

// current takes the newest where there are several with different compressions, as the CLI does.
func (s source) current(ctx context.Context) (*pulumistate.State, time.Time, error) {
	variants, err := s.files.List(ctx, stacksDir+s.path+".json")
	variants = slices.DeleteFunc(variants, func(file tree.File) bool {
		match := currentFile.FindStringSubmatch(strings.TrimPrefix(file.Key, stacksDir))
		return match == nil || match[1] != s.path
	})
	if err != nil || len(variants) == 0 {
		return nil, time.Time{}, cmp.Or(err, errors.New("the stack has just been removed there"))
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

// An update is the pair of files that one left. Either may be lacking.
type update struct {
	nanoseconds        int64
	record, checkpoint tree.File
}

func (s source) updates(ctx context.Context) ([]update, error) {
	folder := historyDir + s.path + "/"
	listed, err := s.files.List(ctx, folder)
	pairs := map[int64]update{}
	for _, file := range listed {
		match := historyFile.FindStringSubmatch(strings.TrimPrefix(file.Key, folder))
		if match == nil {
			continue
		}
		nanoseconds, _ := strconv.ParseInt(match[1], 10, 64)
		u := pairs[nanoseconds]
		if u.nanoseconds = nanoseconds; match[2] == recordSuffix {
			u.record = file
		} else {
			u.checkpoint = file
		}
		pairs[nanoseconds] = u
	}
	return slices.SortedFunc(maps.Values(pairs), func(a, b update) int { return cmp.Compare(a.nanoseconds, b.nanoseconds) }), err
}

func (s source) checkpointOf(ctx context.Context, u update) (*pulumistate.State, error) {
	if u.checkpoint.Key == "" {
		return nil, errNoCheckpoint
	}
	return tree.Parse(ctx, s.files, u.checkpoint, parseCheckpoint)
}

var errNoCheckpoint = fault.Invalid.Errorf("the update has no checkpoint")

func (s source) open(ctx context.Context) (h stream.History, err error) {
	if err := s.checkUnlocked(ctx); err != nil {
		return h, err
	}
	updates, err := s.updates(ctx)
	if err != nil {
		return h, err
	}
	current, modified, err := s.current(ctx)
	if err != nil {
		return h, err
	}
	if h.Tags, err = s.tags(ctx); err != nil {
		return h, err
	}
	for _, u := range updates {
		h.Index = append(h.Index, stream.Mark{Key: strconv.FormatInt(u.nanoseconds, 10)})
	}
	// An import, a rename and the `pulumi state` commands leave no history.
	final := stream.Entry{Version: history.Version{Kind: history.KindImport, Result: history.Succeeded}, State: current.Text()}
	final.Version.Program.Message = "The state as it was found, after changes that left no history"
	edited := true
	if len(updates) > 0 {
		last, err := s.checkpointOf(ctx, updates[len(updates)-1])
		if err != nil && !errors.Is(err, fault.Invalid) {
			return h, err
		}
		edited = err != nil || !bytes.Equal(last.Text(), current.Text())
	} else if _, hasResources := current.Home(); !hasResources {
		final = stream.NewPulumiStack(current)
	}
	if final.Version.EndedAt = modified; edited {
		h.Index = append(h.Index, stream.Mark{Key: string(pack.DigestOf(current.Text()))})
	}
	h.Read = func(ctx context.Context, index int) (stream.Entry, error) {
		if index == len(updates) {
			return final, nil
		}
		return s.read(ctx, updates[index])
	}
	return h, nil
}

// read keeps what it can of an update with a broken file, and fails where trying again might help.
func (s source) read(ctx context.Context, u update) (entry stream.Entry, _ error) {
	broken := func(err error) bool {
		if errors.Is(err, fault.Invalid) && !errors.Is(err, errNoCheckpoint) {
			entry.Problems = append(entry.Problems, err.Error())
		}
		return errors.Is(err, fault.Invalid)
	}
	entry.Version = history.Version{Kind: history.KindUpdate, Result: history.Failed, EndedAt: time.Unix(0, u.nanoseconds)}
	entry.Version.Program.Message = "The record of this update was lost"
	if u.record.Key != "" {
		if version, err := tree.Parse(ctx, s.files, u.record, parseRecord); err == nil {
			entry.Version = version
		} else if !broken(err) {
			return entry, err
		}
	}
	if state, err := s.checkpointOf(ctx, u); err == nil {
		entry.State = state.Text()
	} else if !broken(err) {
		return entry, err
	}
	return entry, nil
}

func (s source) tags(ctx context.Context) (catalog.Tags, error) {
	key := stacksDir + s.path + tagsSuffix
	listed, err := s.files.List(ctx, key)
	if err != nil || len(listed) == 0 || listed[0].Key != key {
		return nil, err
	}
	file, err := tree.Parse(ctx, s.files, listed[0], rawjson.Parse[tagsFile])
	return file.Tags, err
}
