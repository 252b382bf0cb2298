package tffiles

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// Find returns a stack for each state. org, unless empty, is that of all. The usual workspace prefixes always count.
func Find(ctx context.Context, files tree.Tree, org string, workspacePrefixes []string) (stream.Found, error) {
	all, err := files.List(ctx, "")
	if err != nil {
		return stream.Found{}, err
	}
	s := &search{
		namer: namer{org: org, root: filepath.ToSlash(files.String()), workspacePrefixes: workspacePrefixes},
		files: files, keys: map[string]bool{}, copies: map[string][]tree.File{},
	}
	for _, file := range all {
		s.keys[file.Key] = true
		if owner := ownerOf(file.Key); owner != "" {
			s.copies[owner] = append(s.copies[owner], file)
		}
	}
	for _, file := range all {
		if err := s.examine(ctx, file); err != nil {
			return stream.Found{}, fmt.Errorf("%s: %w", file, err)
		}
	}
	s.markDefaultWorkspaces()
	s.noteLikelyPrefixes()
	return s.found, nil
}

// A search sorts the files of one tree.
type search struct {
	namer
	files tree.Tree
	keys  map[string]bool
	// copies has the files with earlier versions, by the key of their state.
	copies map[string][]tree.File
	found  stream.Found
}

func (s *search) isEjected(key string) bool {
	isInHistory := func(file tree.File) bool { return strings.HasPrefix(file.Key, key+historySuffix) }
	return slices.ContainsFunc(s.copies[key], isInHistory)
}

func (s *search) examine(ctx context.Context, file tree.File) error {
	folder, inPulumi, isPulumis := strings.Cut("/"+file.Key, "/.pulumi/")
	owner := ownerOf(file.Key)
	switch {
	case s.isEjected(file.Key):
		s.add(file.Key, s.nameOfEjected(file.Key), s.sourceOf(file).open)
		return nil
	case s.keys[owner], strings.Contains("/"+file.Key, "/.terraform/"):
		return nil
	case isPulumis:
		if folder != "" && strings.HasPrefix(inPulumi, "stacks/") {
			s.noteOnce("%s%s is a Pulumi backend, and needs a run of its own.", s.root, folder)
		}
		return nil
	}
	isState, err := s.isState(ctx, file)
	switch {
	case errors.Is(err, syscall.EISDIR):
		s.noteOnce("%s is a link to a folder, and was not followed.", file)
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case tree.IsRefusal(err):
		s.found.Gaps = append(s.found.Gaps, fmt.Sprintf("%s may be a state, and cannot be read: %v", file, err))
		return nil
	case err != nil || !isState:
		return err
	case owner == "":
		s.add(file.Key, s.nameOf(file.Key), s.sourceOf(file).open)
	case !slices.ContainsFunc(s.found.Stacks, func(other stream.Stack) bool { return other.Key == owner }):
		lone := fault.Invalid.Errorf("%s is gone, and %s is not: if the stack is still in use, copy its newest "+
			"version to that name", owner, file)
		s.add(owner, s.nameOf(owner), stream.Failing(lone))
	}
	return nil
}

func (s *search) sourceOf(file tree.File) source {
	return source{files: s.files, file: file, copies: s.copies[file.Key], keys: s.keys}
}

func (s *search) add(key string, name stack.Name, open func(context.Context) (stream.History, error)) {
	found := stream.Stack{Name: name, Tool: stack.Terraform, Place: s.files.String() + "/" + key, Key: key, Open: open}
	if !s.isEjected(key) {
		found.Workspace.Name, _ = s.cutWorkspace(key)
	}
	s.found.Stacks = append(s.found.Stacks, found)
}

func (s *search) noteOnce(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.found.Notes, note) {
		s.found.Notes = append(s.found.Notes, note)
	}
}

var (
	// stateMember matches the start of a JSON object with a member that hardly anything but a state has.
	stateMember   = regexp.MustCompile(`(?s)^\s*\{.*"(?:serial|lineage|terraform_version)"\s*:`)
	lineageMember = regexp.MustCompile(`"lineage"\s*:`)
)

// isState looks into a file that has another ending, since most backends take any key.
func (s *search) isState(ctx context.Context, file tree.File) (bool, error) {
	const startSize = 4 << 10
	_, defaultKey := s.cutWorkspace(file.Key)
	if strings.HasSuffix(defaultKey, extension) {
		return true, nil
	}
	start, err := tree.ReadStart(ctx, s.files, file, startSize)
	if errors.Is(err, fault.Invalid) {
		return false, nil
	}
	if err != nil || !stateMember.Match(start) {
		return false, err
	}
	if lineageMember.Match(start) && strings.Contains(string(start), `"serial"`) {
		return true, nil // A state that is damaged further on must show in the report.
	}
	_, err = tree.Parse(ctx, s.files, file, tfstate.Parse)
	if errors.Is(err, fault.Invalid) {
		return false, nil
	}
	return err == nil, err
}

// markDefaultWorkspaces marks each state that has other workspaces beside it.
func (s *search) markDefaultWorkspaces() {
	defaults := map[string]bool{}
	for _, found := range s.found.Stacks {
		if found.Workspace.Name != "" {
			_, key := s.cutWorkspace(found.Key)
			defaults[key] = true
		}
	}
	for i, found := range s.found.Stacks {
		if defaults[found.Key] {
			s.found.Stacks[i].Workspace.Name = "default"
		}
	}
}

// noteLikelyPrefixes looks for a key that is another with two or more folders before it, as a workspace's key is.
func (s *search) noteLikelyPrefixes() {
	examples := map[string]string{}
	for _, found := range s.found.Stacks {
		parts := strings.Split(found.Key, "/")
		for i := 2; i < len(parts) && found.Workspace.Name == ""; i++ {
			if s.keys[strings.Join(parts[i:], "/")] {
				examples[strings.Join(parts[:i-1], "/")] = found.Key
			}
		}
	}
	for _, prefix := range slices.Sorted(maps.Keys(examples)) {
		s.noteOnce("%s looks like a workspace. If it is one, terraform.workspace keeps its value only with "+
			"--workspace-prefix %s.", examples[prefix], prefix)
	}
}
