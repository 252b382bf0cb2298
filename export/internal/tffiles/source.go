package tffiles

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
)

// Stacks returns a stack in org for each state.
func Stacks(ctx context.Context, files tree.Tree, org string) ([]stream.Stack, error) {
	all, err := files.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var found []stream.Stack
	for _, file := range all {
		s := source{files: files, all: all, file: file}
		open := s.open
		isState, err := s.isState(ctx)
		if err != nil {
			// The file may be a state, so it must show in the report.
			open = stream.Failing(fmt.Errorf("%s: %w", file.Key, err))
		} else if !isState {
			continue
		}
		found = append(found, stream.Stack{
			Name:  nameOf(org, file.Key, filepath.Base(files.String())),
			Tool:  stack.Terraform,
			Place: files.String() + "/" + file.Key,
			Open:  open,
		})
	}
	return found, nil
}

// A source is one file, among all in its tree.
type source struct {
	files tree.Tree
	all   []tree.File
	file  tree.File
}

// isState looks into an object that has another extension, since the S3 backend takes any key.
func (s source) isState(ctx context.Context) (bool, error) {
	if isExcluded(s.file.Key) {
		return false, nil
	}
	if strings.HasSuffix(s.file.Key, extension) {
		return true, nil
	}
	if _, inBucket := s.files.(*tree.Bucket); !inBucket {
		return false, nil
	}
	object, err := s.files.Open(ctx, s.file)
	if err != nil {
		return false, err
	}
	defer object.Close()
	const startSize = 1024
	start, err := io.ReadAll(io.LimitReader(object, startSize))
	if err != nil {
		return false, err
	}
	return bytes.Contains(start, []byte(`"serial"`)) && bytes.Contains(start, []byte(`"lineage"`)), nil
}

// isExcluded reports whether a key is one of the tools' own files, or an earlier version of a state.
func isExcluded(key string) bool {
	return strings.HasPrefix(key, ".pulumi/") ||
		strings.Contains("/"+key, "/.terraform/") ||
		strings.Contains(key, extension+historySuffix) ||
		strings.HasSuffix(key, backupSuffix)
}

// withPrefix returns the files whose keys start with prefix.
func (s source) withPrefix(prefix string) []tree.File {
	first, _ := slices.BinarySearchFunc(s.all, prefix, func(file tree.File, key string) int {
		return strings.Compare(file.Key, key)
	})
	end := first
	for end < len(s.all) && strings.HasPrefix(s.all[end].Key, prefix) {
		end++
	}
	return s.all[first:end]
}

func (s source) checkUnlocked() error {
	folder, base := path.Split(s.file.Key)
	lockFiles := slices.Concat(s.withPrefix(s.file.Key+".tflock"), s.withPrefix(folder+"."+base+".lock.info"))
	if len(lockFiles) > 0 {
		return fault.Conflict.Errorf(
			"it is locked there by %s: wait, or if that run is dead, unlock it there", lockFiles[0].Key)
	}
	return nil
}

func (s source) open(ctx context.Context) (stream.History, error) {
	if err := s.checkUnlocked(); err != nil {
		return stream.History{}, err
	}
	versions, err := s.versions(ctx)
	if err != nil {
		return stream.History{}, err
	}
	var (
		index    []stream.Mark
		distinct []tree.File
	)
	for _, file := range versions {
		text, err := tree.ReadText(ctx, s.files, file)
		if err != nil && !errors.Is(err, fault.Invalid) {
			return stream.History{}, fmt.Errorf("%s: %w", file.Key, err)
		}
		// The key comes from the content, so that a copy of the files elsewhere is known for the same.
		mark := stream.Mark{Key: string(pack.DigestOf(text))}
		if len(index) == 0 || index[len(index)-1] != mark {
			index = append(index, mark)
			distinct = append(distinct, file)
		}
	}
	read := func(ctx context.Context, i int) (stream.Entry, error) { return s.read(ctx, distinct[i]) }
	return stream.History{Index: index, Read: read}, nil
}

func (s source) read(ctx context.Context, file tree.File) (stream.Entry, error) {
	version := history.Version{Kind: history.KindWrite, Result: history.Saved, EndedAt: file.Modified}
	state, err := tree.Parse(ctx, s.files, file, tfstate.Parse)
	if errors.Is(err, fault.Invalid) {
		return stream.Entry{Version: version, Problems: []string{err.Error()}}, nil
	}
	if err != nil {
		return stream.Entry{}, err
	}
	return stream.Entry{Version: version, State: state.Text()}, nil
}

// versions returns the file and all that is kept of it from before, oldest first.
func (s source) versions(ctx context.Context) ([]tree.File, error) {
	if bucket, inBucket := s.files.(*tree.Bucket); inBucket {
		revisions, err := bucket.Revisions(ctx, s.file.Key)
		if err != nil {
			return nil, err
		}
		if len(revisions) > 0 {
			return revisions, nil
		}
	}
	earlier := s.withPrefix(s.file.Key + historySuffix)
	backups := s.withPrefix(s.file.Key + backupSuffix)
	if len(earlier) == 0 && len(backups) > 0 {
		earlier = backups[:1]
	}
	return slices.Concat(earlier, []tree.File{s.file}), nil
}
