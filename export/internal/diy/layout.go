package diy

import (
	"fmt"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/stack"
)

// LayoutOf returns the files of a stack whose entries have no service secrets left.
func LayoutOf(name stack.Name, h stream.History) stream.Layout {
	stackPath := name.Project + "/" + name.Stack
	beside := []stream.File{{Key: metaFile, Content: []byte("version: 1\n")}}
	if len(h.Tags) > 0 {
		tags := rawjson.Encode(tagsFile{Version: 1, Tags: h.Tags})
		beside = append(beside, stream.File{Key: stacksDir + stackPath + tagsSuffix, Content: tags})
	}
	timestamps := timestampsOf(h.Index)

	render := func(index int, entry stream.Entry) ([]byte, []stream.File, error) {
		state, err := pulumistate.Parse(entry.State)
		if err != nil {
			return nil, nil, err
		}
		checkpoint := state.CheckpointFile(stack.DefaultOrg + "/" + stackPath)
		if entry.Version.Kind == history.KindCreate {
			return checkpoint, nil, nil
		}
		info, err := formatInfo(entry.Version)
		if err != nil {
			return nil, nil, err
		}
		stem := fmt.Sprintf("%s%s/%s-%019d", historyDir, stackPath, name.Stack, timestamps[index])
		return checkpoint, []stream.File{
			{Key: stem + checkpointSuffix, Content: checkpoint},
			{Key: stem + infoSuffix, Content: info},
		}, nil
	}
	return stream.Layout{Current: stacksDir + stackPath + ".json", Beside: beside, Render: render}
}

// timestampsOf returns rising nanoseconds, since the CLI orders a history by the names of its files.
func timestampsOf(index []stream.Mark) []int64 {
	timestamps := make([]int64, len(index))
	var last int64
	for i, mark := range index {
		last = max(last+1, mark.At.UnixNano())
		timestamps[i] = last
	}
	return timestamps
}
