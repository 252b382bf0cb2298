// Package memory keeps the server's peak memory close to what its states need. They hold no pointers, so collecting
// garbage among them is quick, and worth doing more often than the runtime would.
package memory

import "runtime/debug"

const (
	large         = 64 << 20
	growthPercent = 50
)

// LimitGarbage halves the garbage that the runtime lets pile up.
func LimitGarbage() { debug.SetGCPercent(growthPercent) }

// Buffer returns an empty slice with the given capacity. Before a large one, it frees those of earlier requests.
func Buffer(capacity int64) []byte {
	if capacity >= large {
		debug.FreeOSMemory()
	}
	return make([]byte, 0, capacity)
}
