package delta

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	window = 32
	// maxBlocks bounds the index. A larger base is indexed more sparsely.
	maxBlocks = 1 << 21
)

// index finds places in the base by the window of bytes that starts there. It holds only one place in each stride, so
// a match may be found late and must then be extended backwards.
type index struct {
	base   []byte
	stride int
	shift  int
	slots  []uint32 // an offset plus one
}

func newIndex(base []byte) *index {
	stride := max(window, len(base)/maxBlocks)
	size := bits.Len(uint(len(base)/stride)) + 1
	x := &index{base: base, stride: stride, shift: 64 - size, slots: make([]uint32, 1<<size)}
	for offset := 0; offset+window <= len(base) && int64(offset) < math.MaxUint32; offset += stride {
		x.slots[x.slot(base[offset:])] = uint32(offset + 1)
	}
	return x
}

func (x *index) slot(text []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	var hash uint64
	for i := 0; i < window; i += 8 {
		hash = (bits.RotateLeft64(hash, 29) ^ binary.LittleEndian.Uint64(text[i:])) * odd
	}
	return hash >> x.shift
}

// find returns where in the base the start of text is, or -1.
func (x *index) find(text []byte) int {
	if len(text) < window {
		return -1
	}
	offset := int(x.slots[x.slot(text)]) - 1
	if offset < 0 || !bytes.Equal(x.base[offset:offset+window], text[:window]) {
		return -1
	}
	return offset
}

// resembles samples target, so that an encrypted or unrelated target is not searched at every byte.
func (x *index) resembles(target []byte) bool {
	const samples = 64
	found := 0
	for sample := range samples {
		start := len(target) / samples * sample
		for at := start; at < min(len(target), start+2*x.stride); at++ {
			if x.find(target[at:]) >= 0 {
				found++
				break
			}
		}
	}
	return found >= samples/4
}

// match returns ops that spell target, or nil if the two have little in common.
func match(base, target []byte) (ops []op) {
	x := newIndex(base)
	if !x.resembles(target) {
		return nil
	}
	done := 0 // ops spell target up to here
	for at := 0; at < len(target); {
		offset := x.find(target[at:])
		if offset < 0 {
			at++
			continue
		}
		end := at + commonPrefix(base[offset:], target[at:])
		// Extend the match backwards. The copy before may be boilerplate from the wrong resource: if this match covers
		// the whole of that copy too, it takes the copy's place and extends further.
		for {
			for at > done && offset > 0 && base[offset-1] == target[at-1] {
				at--
				offset--
			}
			if at > done || len(ops) == 0 {
				break
			}
			last := ops[len(ops)-1]
			if last.length > offset || !bytes.Equal(base[offset-last.length:offset], target[at-last.length:at]) {
				break
			}
			ops = ops[:len(ops)-1]
			at -= last.length
			offset -= last.length
			done -= last.length + last.insert
		}
		ops = append(ops, op{insert: at - done, offset: offset, length: end - at})
		at = end
		done = end
	}
	return append(ops, op{insert: len(target) - done})
}

func commonPrefix(a, b []byte) int {
	const step = 64
	limit := min(len(a), len(b))
	n := 0
	for n+step <= limit && bytes.Equal(a[n:n+step], b[n:n+step]) {
		n += step
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
