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
	remote, inBucket := files.(*tree.Bucket)
	s := &search{
		namer: namer{
			org: org, root: filepath.ToSlash(files.String()), workspacePrefixes: workspacePrefixes,
			inGoogle: inBucket && remote.IsGoogle(),
		},
		files: files, keys: map[string]bool{}, added: map[string]bool{}, copies: map[string][]tree.File{},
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
	isPlain := func(found stream.Stack) bool { return found.Workspace.Name == "" }
	if slices.ContainsFunc(s.found.Stacks, isPlain) {
		s.noteOnce(`At an http address, terraform.workspace is "default". If one of those states was another ` +
			"workspace, say so with --workspace-prefix or --names, or a plan may replace what is named after that.")
	}
	return s.found, nil
}

// A search sorts the files of one tree.
type search struct {
	namer
	files tree.Tree
	keys  map[string]bool
	// copies has the files with earlier versions, by the key of their state.
	copies map[string][]tree.File
	// added has the keys of the stacks that have been found.
	added map[string]bool
	found stream.Found
}

func (s *search) isEjected(key string) bool {
	isInHistory := func(file tree.File) bool { return strings.HasPrefix(file.Key, key+historySuffix) }
	return slices.ContainsFunc(s.copies[key], isInHistory)
}

// examine adds a file to the stacks, to the gaps or to the notes, unless it is surely no state.
func (s *search) examine(ctx context.Context, file tree.File) error {
	if s.isEjected(file.Key) {
		s.add(file.Key, s.nameOfEjected(file.Key), s.sourceOf(file).open)
		return nil
	}
	if s.added[ownerOf(file.Key)] || s.isToolsOwn(file.Key) {
		return nil
	}
	holdsState, err := s.holdsState(ctx, file)
	if err != nil {
		return s.noteUnreadable(file, err)
	}
	if holdsState {
		s.addStateIn(file)
	}
	return nil
}

// isToolsOwn reports whether a file is in a folder of Terraform's or Pulumi's own. It notes a Pulumi backend.
func (s *search) isToolsOwn(key string) bool {
	folder, inPulumi, isPulumis := strings.Cut("/"+key, "/.pulumi/")
	if folder != "" && strings.HasPrefix(inPulumi, "stacks/") {
		s.noteOnce("%s%s is a Pulumi backend, and needs a run of its own.", s.root, folder)
	}
	return isPulumis || strings.Contains("/"+key, "/.terraform/")
}

// noteUnreadable returns the error if it may pass.
func (s *search) noteUnreadable(file tree.File, err error) error {
	switch {
	case errors.Is(err, syscall.EISDIR), errors.Is(err, fs.ErrNotExist):
		s.noteOnce("%s is a link that leads to no file, and was not followed.", file)
	case tree.IsRefusal(err):
		s.found.Gaps = append(s.found.Gaps, fmt.Sprintf("%s may be a state, and cannot be read: %v", file, err))
	default:
		return err
	}
	return nil
}

// strayCopy matches the files that Terraform leaves after a failed save, and that people make by hand.
var strayCopy = regexp.MustCompile(`(?:^|/)errored\.tfstate$|\.tfstate[-._~][^/]*$`)

// addStateIn adds the stack of a file. A state sorts before its earlier copies, so a copy that gets here is alone.
func (s *search) addStateIn(file tree.File) {
	if owner := ownerOf(file.Key); owner != "" {
		lone := fault.Invalid.Errorf("%s is gone or holds no state, and %s does: if the stack is still in use, copy "+
			"its newest version to that name. That can be behind the state that was lost, so check a plan", owner, file)
		s.add(owner, s.nameOf(owner), stream.Failing(lone))
		return
	}
	s.add(file.Key, s.nameOf(file.Key), s.sourceOf(file).open)
	if strayCopy.MatchString(file.Key) {
		s.noteOnce("%s looks like a copy of a state beside it, and gets a stack of its own: use only one.", file)
	}
}

func (s *search) sourceOf(file tree.File) source {
	return source{files: s.files, file: file, copies: s.copies[file.Key], keys: s.keys}
}

func (s *search) add(key string, name stack.Name, open func(context.Context) (stream.History, error)) {
	found := stream.Stack{Name: name, Tool: stack.Terraform, Place: s.files.String() + "/" + key, Key: key, Open: open}
	if parsed := s.parse(key); parsed.workspace != "" && !s.isEjected(key) {
		found.Workspace.Name = parsed.workspace
		found.Workspace.Family = parsed.customPrefix + " " + parsed.defaultKey
	}
	s.added[key] = true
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

// holdsState looks into a file that has another ending, since most backends take any key.
func (s *search) holdsState(ctx context.Context, file tree.File) (bool, error) {
	const startSize = 4 << 10
	if strings.HasSuffix(s.parse(file.Key).defaultKey, extension) {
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
			defaults[s.parse(found.Key).defaultKey] = true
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
			if s.added[strings.Join(parts[i:], "/")] {
				examples[strings.Join(parts[:i-1], "/")] = found.Key
			}
		}
	}
	for _, prefix := range slices.Sorted(maps.Keys(examples)) {
		s.noteOnce("%s looks like a workspace. If it is one, terraform.workspace keeps its value only with "+
			"--workspace-prefix %s.", examples[prefix], prefix)
	}
}
