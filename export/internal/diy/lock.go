package diy

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// ownLock is the name of the lock that an adoption leaves, which must not be taken for someone's update.
const ownLock = "statekeep.json"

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
	return locksDir + stack.DefaultOrg + "/" + s.path + "/"
}

func (s source) checkUnlocked(ctx context.Context) error {
	listed, err := s.files.List(ctx, s.lockFolder())
	if err != nil {
		return err
	}
	for _, file := range listed {
		name := strings.TrimPrefix(file.Key, s.lockFolder())
		if name != ownLock && !strings.Contains(name, "/") && strings.HasSuffix(name, ".json") {
			return fault.Conflict.Errorf(
				"it is locked there by %s: wait, or if that run is dead, run `pulumi cancel` there", file.Key)
		}
	}
	return nil
}

// lock gives the message as the lock's user, which the CLI shows.
func (s source) lock(ctx context.Context, message string) (unlock func(context.Context) error, _ error) {
	key := s.lockFolder() + ownLock
	content := rawjson.Encode(lockFile{Username: message, Hostname: "statekeep", Timestamp: time.Now()})
	err := s.files.Create(ctx, key, tree.Bytes(content))
	if errors.Is(err, fs.ErrExist) {
		// The lock is an earlier run's, and must stay even if this run fails.
		return func(context.Context) error { return nil }, nil
	}
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error { return s.files.Delete(ctx, key) }, nil
}
