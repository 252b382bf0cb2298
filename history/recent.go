package history

import (
	"bytes"
	"sync"

	"github.com/google/uuid"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	largestRecent = 4 << 20
	allRecent     = 32 << 20
	mostRecent    = 256
)

// recent has the small states that this process last read or wrote, by their objects. It spares a write the reading of
// the states before it. No read for a client comes from here, so damage to the blobs still shows.
type recent struct {
	mutex sync.Mutex
	texts *simplelru.LRU[uuid.UUID, []byte]
	size  int
}

func newRecent() *recent {
	r := &recent{}
	// NewLRU fails only on a size below 1.
	r.texts, _ = simplelru.NewLRU(mostRecent, func(_ uuid.UUID, text []byte) { r.size -= len(text) })
	return r
}

func (r *recent) add(object uuid.UUID, text []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(text) > largestRecent || r.texts.Contains(object) {
		return
	}
	r.texts.Add(object, bytes.Clone(text))
	r.size += len(text)
	for r.size > allRecent {
		r.texts.RemoveOldest()
	}
}

func (r *recent) get(object uuid.UUID) ([]byte, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.texts.Get(object)
}

// Recent returns a version's state if this process has just read or written it. The caller must not change the text.
func (h *History) Recent(version Version) ([]byte, bool) { return h.recent.get(version.State.Object) }
