// Package diy reads and writes the files of Pulumi's DIY backends.
package diy

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

const (
	metaFile   = ".pulumi/meta.yaml"
	stacksDir  = ".pulumi/stacks/"
	historyDir = ".pulumi/history/"
	locksDir   = ".pulumi/locks/"

	tagsSuffix       = ".pulumi-tags"
	recordSuffix     = ".history.json"
	checkpointSuffix = ".checkpoint.json"
)

type tagsFile struct {
	Version int          `json:"version"`
	Tags    catalog.Tags `json:"tags"`
}

// record is one update. Its config is as in a config file.
type record struct {
	Kind        history.Kind               `json:"kind"`
	StartTime   int64                      `json:"startTime"`
	Message     string                     `json:"message"`
	Environment map[string]string          `json:"environment"`
	Config      map[string]json.RawMessage `json:"config"`
	Result      history.Result             `json:"result"`
	EndTime     int64                      `json:"endTime"`
	Changes     map[string]int             `json:"resourceChanges,omitempty"`
}

func parseRecord(text []byte) (history.Version, error) {
	var r record
	if err := json.Unmarshal(text, &r); err != nil || r.Kind == "" {
		return history.Version{}, fault.Invalid.Errorf("this is not the record of an update, or is cut short")
	}
	version := history.Version{
		Kind: r.Kind, Result: r.Result, StartedAt: time.Unix(r.StartTime, 0), EndedAt: time.Unix(max(r.StartTime, r.EndTime), 0), Changes: r.Changes,
		Program: history.Program{Message: r.Message, Environment: r.Environment, Config: map[string]history.ConfigValue{}},
	}
	for key, value := range r.Config {
		version.Program.Config[key] = configValueOf(rawjson.Value(value))
	}
	return version, nil
}

func recordOf(v history.Version) ([]byte, error) {
	r := record{
		Kind: v.PulumiKind(), Result: history.Failed, StartTime: v.StartedAt.Unix(), EndTime: v.EndedAt.Unix(), Changes: v.Changes,
		Message: v.Program.Message, Environment: v.Program.Environment, Config: map[string]json.RawMessage{},
	}
	if v.Result == history.Succeeded {
		r.Result = history.Succeeded
	}
	for key, value := range v.Program.Config {
		r.Config[key] = json.RawMessage(fileFormOf(value))
	}
	return json.Marshal(r)
}

// configValueOf turns a value of a config file into what the CLI sends to a server.
func configValueOf(text rawjson.Value) history.ConfigValue {
	if text[0] != '{' && text[0] != '[' {
		return history.ConfigValue{String: text.Unquoted(), Object: text[0] != '"'}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, text) // it has been parsed
	value := history.ConfigValue{String: compact.String(), Object: true}
	stream.MapSecureLeaves(compact.Bytes(), func(ciphertext string) string {
		scalar := history.ConfigValue{String: ciphertext, Secret: true}
		if value.Secret = true; bytes.Equal(fileFormOf(scalar), compact.Bytes()) {
			value = scalar
		}
		return ciphertext
	})
	return value
}

func fileFormOf(value history.ConfigValue) rawjson.Value {
	switch {
	case value.Object && json.Valid([]byte(value.String)):
		return rawjson.Value(value.String)
	case value.Secret:
		return rawjson.Members(nil).Set("secure", rawjson.Encode(value.String)).Text()
	default:
		return rawjson.Encode(value.String)
	}
}
