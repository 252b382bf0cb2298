package diy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
)

var updateFile = regexp.MustCompile(`^[^/]+-(\d{1,19})(\.history\.json|\.checkpoint\.json)(?:\.gz|\.zst)?$`)

// An update is the pair of files that one update left in a stack's history. Either file may be lacking.
type update struct {
	nanoseconds      int64
	info, checkpoint tree.File
}

// updates returns the stack's updates, oldest first.
func (s source) updates(ctx context.Context) ([]update, error) {
	folder := historyDir + s.path + "/"
	listed, err := s.files.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	byTime := map[int64]update{}
	for _, file := range listed {
		match := updateFile.FindStringSubmatch(strings.TrimPrefix(file.Key, folder))
		if match == nil {
			continue
		}
		nanoseconds, _ := strconv.ParseInt(match[1], 10, 64) // A number that is too large sorts last.
		u := byTime[nanoseconds]
		u.nanoseconds = nanoseconds
		if match[2] == infoSuffix {
			u.info = file
		} else {
			u.checkpoint = file
		}
		byTime[nanoseconds] = u
	}
	oldestFirst := func(a, b update) int { return cmp.Compare(a.nanoseconds, b.nanoseconds) }
	return slices.SortedFunc(maps.Values(byTime), oldestFirst), nil
}

func (s source) checkpointOf(ctx context.Context, u update) (*pulumistate.State, error) {
	if u.checkpoint.Key == "" {
		return nil, fault.Invalid.Errorf("the update has no checkpoint")
	}
	return tree.Parse(ctx, s.files, u.checkpoint, parseCheckpoint)
}

// read keeps what it can of an update with a broken file, and fails where trying again might help.
func (s source) read(ctx context.Context, u update) (stream.Entry, error) {
	entry := stream.Entry{Version: history.Version{
		Kind:    history.KindUpdate,
		Result:  history.Failed,
		EndedAt: time.Unix(0, u.nanoseconds),
		Program: history.Program{Message: "This update's history file was lost"},
	}}
	if u.info.Key != "" {
		version, err := tree.Parse(ctx, s.files, u.info, parseInfo)
		switch {
		case errors.Is(err, fault.Invalid):
			entry.Problems = append(entry.Problems, err.Error())
		case err != nil:
			return entry, err
		default:
			entry.Version = version
		}
	}
	if u.checkpoint.Key != "" {
		state, err := s.checkpointOf(ctx, u)
		switch {
		case errors.Is(err, fault.Invalid):
			entry.Problems = append(entry.Problems, err.Error())
		case err != nil:
			return entry, err
		default:
			entry.State = state.Text()
		}
	}
	return entry, nil
}
