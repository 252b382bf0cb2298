//go:build unix

package durable

import (
	"os"
	"path/filepath"
	"syscall"
)

// handOver gives what root has just made to the owner of the folder that it is in, much as SQLite does. Otherwise one
// command under sudo would leave files that the server cannot read.
func handOver(path string) {
	if os.Geteuid() != 0 {
		return
	}
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return
	}
	if owner, known := folder.Sys().(*syscall.Stat_t); known && owner.Uid != 0 {
		// A file system that refuses this has chosen the owner itself.
		_ = os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}
}
