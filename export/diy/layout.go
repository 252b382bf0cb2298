package diy

import (
	"fmt"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
)

// LayoutOf returns the files of a stack whose entries have no service secrets left.
func LayoutOf(name catalog.Name, h stream.History) stream.Layout {
	path, stamps := name.Project+"/"+name.Stack, stampsOf(h.Index)
	layout := stream.Layout{Current: stacksDir + path + ".json", Beside: []stream.File{{Key: metaFile, Content: []byte("version: 1\n")}}}
	if len(h.Tags) > 0 {
		layout.Beside = append(layout.Beside, stream.File{Key: stacksDir + path + tagsSuffix, Content: rawjson.Encode(tagsFile{1, h.Tags})})
	}
	layout.Render = func(index int, entry stream.Entry) ([]byte, []stream.File, error) {
		state, err := pulumistate.Parse(entry.State)
		if err != nil {
			return nil, nil, err
		}
		checkpoint := state.CheckpointFile(catalog.DefaultOrg + "/" + path)
		if entry.Version.Kind == history.KindCreate {
			return checkpoint, nil, nil
		}
		record, err := recordOf(entry.Version)
		stem := fmt.Sprintf("%s%s/%s-%019d", historyDir, path, name.Stack, stamps[index])
		return checkpoint, []stream.File{{Key: stem + checkpointSuffix, Content: checkpoint}, {Key: stem + recordSuffix, Content: record}}, err
	}
	return layout
}

// stampsOf returns rising nanoseconds, since the CLI orders a history by the names of its files.
func stampsOf(index []stream.Mark) []int64 {
	stamps, last := make([]int64, len(index)), int64(0)
	for i, mark := range index {
		last = max(last+1, mark.At.UnixNano())
		stamps[i] = last
	}
	return stamps
}
