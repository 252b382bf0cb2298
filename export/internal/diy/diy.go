// Package diy reads and writes the files of Pulumi's DIY backends.
package diy

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

const (
	metaFile   = ".pulumi/meta.yaml"
	stacksDir  = ".pulumi/stacks/"
	historyDir = ".pulumi/history/"
	locksDir   = ".pulumi/locks/"

	tagsSuffix       = ".pulumi-tags"
	infoSuffix       = ".history.json"
	checkpointSuffix = ".checkpoint.json"
)

type tagsFile struct {
	Version int        `json:"version"`
	Tags    stack.Tags `json:"tags"`
}

// An infoFile describes one update. Its config is written as in a config file.
type infoFile struct {
	Kind        history.Kind               `json:"kind"`
	StartTime   int64                      `json:"startTime"`
	Message     string                     `json:"message"`
	Environment map[string]string          `json:"environment"`
	Config      map[string]json.RawMessage `json:"config"`
	Result      history.Result             `json:"result"`
	EndTime     int64                      `json:"endTime"`
	Changes     map[string]int             `json:"resourceChanges,omitempty"`
}

func parseInfo(text []byte) (history.Version, error) {
	var info infoFile
	if err := json.Unmarshal(text, &info); err != nil || info.Kind == "" {
		return history.Version{}, fault.Invalid.Errorf("this is not an update's history file, or is cut short")
	}
	config := map[string]history.ConfigValue{}
	for key, value := range info.Config {
		config[key] = configValueOf(rawjson.Value(value))
	}
	return history.Version{
		Kind:      info.Kind,
		Result:    info.Result,
		StartedAt: time.Unix(info.StartTime, 0),
		EndedAt:   time.Unix(max(info.StartTime, info.EndTime), 0),
		Changes:   info.Changes,
		Program:   history.Program{Message: info.Message, Environment: info.Environment, Config: config},
	}, nil
}

func formatInfo(v history.Version) ([]byte, error) {
	info := infoFile{
		Kind:        v.PulumiKind(),
		Result:      history.Failed,
		StartTime:   v.StartedAt.Unix(),
		EndTime:     v.EndedAt.Unix(),
		Changes:     v.Changes,
		Message:     v.Program.Message,
		Environment: v.Program.Environment,
		Config:      map[string]json.RawMessage{},
	}
	if v.Result == history.Succeeded {
		info.Result = history.Succeeded
	}
	for key, value := range v.Program.Config {
		info.Config[key] = json.RawMessage(fileFormOf(value))
	}
	return json.Marshal(info)
}

// configValueOf turns a value of a config file into what the CLI sends to a server.
func configValueOf(text rawjson.Value) history.ConfigValue {
	if text[0] != '{' && text[0] != '[' {
		return history.ConfigValue{String: text.Unquoted(), Object: text[0] != '"'}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, text) // The text has been parsed before.
	ciphertexts := secureLeavesOf(compact.Bytes())
	if len(ciphertexts) == 1 {
		// A value that is nothing but {"secure":"…"} is a secret string, and no object.
		scalar := history.ConfigValue{String: ciphertexts[0], Secret: true}
		if bytes.Equal(fileFormOf(scalar), compact.Bytes()) {
			return scalar
		}
	}
	return history.ConfigValue{String: compact.String(), Object: true, Secret: len(ciphertexts) > 0}
}

func secureLeavesOf(value rawjson.Value) []string {
	var ciphertexts []string
	stream.MapSecureLeaves(value, func(ciphertext string) string {
		ciphertexts = append(ciphertexts, ciphertext)
		return ciphertext
	})
	return ciphertexts
}

// fileFormOf reverses [configValueOf].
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
