package tffiles

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// A source is one state.
type source struct {
	files tree.Tree
	file  tree.File
	// copies are the files with its earlier versions, in the order of their keys.
	copies []tree.File
	// keys has all of the tree's.
	keys map[string]bool
}

func (s source) checkUnlocked() error {
	if s.file.Leased {
		return fault.Conflict.Errorf("it is locked there by a lease: wait, or if that run is dead, unlock it there")
	}
	folder, base := path.Split(s.file.Key)
	lockFiles := []string{
		s.file.Key + ".tflock",                                // of the S3 backend
		strings.TrimSuffix(s.file.Key, extension) + ".tflock", // of Google's
		folder + "." + base + ".lock.info",                    // of the local one
	}
	for _, lockFile := range lockFiles {
		if s.keys[lockFile] {
			return fault.Conflict.Errorf(
				"it is locked there by %s: wait, or if that run is dead, unlock it there", lockFile)
		}
	}
	return nil
}

func (s source) open(ctx context.Context) (stream.History, error) {
	if err := s.checkUnlocked(); err != nil {
		return stream.History{}, err
	}
	var h stream.History
	revisions, err := s.earlierRevisions(ctx)
	switch {
	case errors.Is(err, bucket.ErrNoVersions):
		h.Notes = []string{fmt.Sprintf("it comes without earlier versions: %v", err)}
	case tree.IsRefusal(err):
		h.Gaps = []string{fmt.Sprintf("it comes without earlier versions, which a later run can add only once the "+
			"stack is deleted and purged here: %v", err)}
	case err != nil:
		return stream.History{}, err
	}

	var distinct []tree.File
	for _, file := range slices.Concat(s.copiesByAge(), revisions, []tree.File{s.file}) {
		mark, err := s.markOf(ctx, file)
		if err != nil {
			return stream.History{}, fmt.Errorf("%s: %w", file, err)
		}
		if file.Revision != "" && mark == markOfNothing {
			continue // Azure's backend starts each state as an empty object, to have something to lease.
		}
		if len(h.Index) == 0 || h.Index[len(h.Index)-1] != mark {
			h.Index = append(h.Index, mark)
			distinct = append(distinct, file)
		}
	}
	h.Read = func(ctx context.Context, i int) (stream.Entry, error) { return s.read(ctx, distinct[i]) }
	return h, nil
}

var markOfNothing = stream.Mark{Key: string(pack.DigestOf(nil))}

// markOf takes a key from the content, so that a copy of the files elsewhere is known for the same.
func (s source) markOf(ctx context.Context, file tree.File) (stream.Mark, error) {
	text, err := tree.ReadText(ctx, s.files, file)
	if tree.IsRefusal(err) || errors.Is(err, fault.Invalid) {
		return stream.Mark{Key: "unread " + file.String()}, nil // Reading the entry will say what is wrong.
	}
	return stream.Mark{Key: string(pack.DigestOf(text))}, err
}

func (s source) read(ctx context.Context, file tree.File) (stream.Entry, error) {
	version := stream.TerraformWrite("", file.Modified)
	state, err := tree.Parse(ctx, s.files, file, tfstate.Parse)
	switch {
	case err == nil:
		return stream.Entry{Version: version, State: state.Text()}, nil
	case errors.Is(err, fault.Invalid):
		return stream.Entry{Version: version, Problems: []string{err.Error()}}, nil
	case tree.IsRefusal(err):
		return stream.Entry{Version: version}, stream.Withheld(err)
	}
	return stream.Entry{}, err
}

// earlierRevisions leaves out the current one, which can be read without the right to read versions.
func (s source) earlierRevisions(ctx context.Context) ([]tree.File, error) {
	files, inBucket := s.files.(*tree.Bucket)
	if !inBucket {
		return nil, nil
	}
	return files.EarlierRevisions(ctx, s.file.Key)
}

// copiesByAge returns an ejected history in the order of its numbers, and then Terraform's backups by their times.
func (s source) copiesByAge() []tree.File {
	var ejected, backups []tree.File
	for _, file := range s.copies {
		if strings.HasPrefix(file.Key, s.file.Key+historySuffix) {
			ejected = append(ejected, file)
		} else {
			backups = append(backups, file)
		}
	}
	slices.SortStableFunc(backups, func(a, b tree.File) int { return a.Modified.Compare(b.Modified) })
	return slices.Concat(ejected, backups)
}
