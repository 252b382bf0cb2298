package diy

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/tree"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// fenceFile is the lock that we leave, and so do not take for someone's update.
const fenceFile = "statekeep.json"

type lockFile struct {
	PID       int       `json:"pid"`
	Username  string    `json:"username"`
	Hostname  string    `json:"hostname"`
	Timestamp time.Time `json:"timestamp"`
}

func (s source) lockFolder() string {
	if s.isLegacy() {
		return locksDir + s.path + "/"
	}
	return locksDir + catalog.DefaultOrg + "/" + s.path + "/"
}

func (s source) checkUnlocked(ctx context.Context) error {
	listed, err := s.files.List(ctx, s.lockFolder())
	for _, file := range listed {
		if name := strings.TrimPrefix(file.Key, s.lockFolder()); name != fenceFile && !strings.Contains(name, "/") && strings.HasSuffix(name, ".json") {
			return fault.Conflict.Errorf("it is locked there by %s: wait, or if that run is dead, run `pulumi cancel` there", file.Key)
		}
	}
	return err
}

// fence puts text where the CLI shows it, as the lock's user.
func (s source) fence(ctx context.Context, text string) (undo func(context.Context) error, _ error) {
	key := s.lockFolder() + fenceFile
	err := s.files.Create(ctx, key, tree.Bytes(rawjson.Encode(lockFile{Username: text, Hostname: "statekeep", Timestamp: time.Now()})))
	if errors.Is(err, fs.ErrExist) {
		return func(context.Context) error { return nil }, nil // an earlier run's, which must stay
	}
	return func(ctx context.Context) error { return s.files.Delete(ctx, key) }, err
}
