// Package delta describes one text as copies from another and the bytes between them.
//
// It matches by content and not by position, because resources change order between updates. Using the base as a
// zstd dictionary would be simpler, but stops finding matches in states of tens of megabytes.
package delta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/statekeep/statekeep/internal/memory"
)

// errMalformed says that a delta is not one, or is not for the given base.
var errMalformed = errors.New("the delta does not fit its base")

// An op takes insert bytes from the delta, and then length bytes of the base from offset on.
type op struct{ insert, offset, length int }

// Make returns a delta from base to target, or nil if less than half of target is found in base.
func Make(base, target []byte) []byte {
	ops := match(base, target)
	if ops == nil || insertedBy(ops) > len(target)/2 {
		return nil
	}
	return encode(withoutShortCopies(ops), target)
}

func insertedBy(ops []op) int {
	inserted := 0
	for _, o := range ops {
		inserted += o.insert
	}
	return inserted
}

// withoutShortCopies inserts the boilerplate between new values, which zstd stores for less than a copy costs.
func withoutShortCopies(ops []op) []op {
	const shortest = 96
	kept := ops[:0]
	carried := 0
	for i, o := range ops {
		if o.length < shortest && i < len(ops)-1 {
			carried += o.insert + o.length
			continue
		}
		o.insert += carried
		carried = 0
		kept = append(kept, o)
	}
	return kept
}

// encode writes the ops, and then the bytes that they insert. Each offset counts from the end of the copy before.
func encode(ops []op, target []byte) []byte {
	list := binary.AppendUvarint(nil, uint64(len(ops)))
	end := 0
	for _, o := range ops {
		list = binary.AppendVarint(list, int64(o.insert))
		list = binary.AppendVarint(list, int64(o.length))
		list = binary.AppendVarint(list, int64(o.offset-end))
		end = o.offset + o.length
	}
	encoded := make([]byte, 0, len(list)+insertedBy(ops))
	encoded = append(encoded, list...)
	at := 0
	for _, o := range ops {
		encoded = append(encoded, target[at:at+o.insert]...)
		at += o.insert + o.length
	}
	return encoded
}

// Apply returns the target, which must have the given size.
func Apply(base, delta []byte, size int64) ([]byte, error) {
	ops, inserts, err := decode(delta, len(base))
	if err != nil {
		return nil, err
	}
	// The size is checked first, so that no delta makes us allocate more than the caller expects.
	total := int64(0)
	for piece := range pieces(base, ops, inserts) {
		total += int64(len(piece))
	}
	if total != size {
		return nil, errMalformed
	}
	target := memory.Buffer(size)
	for piece := range pieces(base, ops, inserts) {
		target = append(target, piece...)
	}
	return target, nil
}

// Rebuilds reports whether [Apply] would return target, without allocating a copy of target.
func Rebuilds(base, delta, target []byte) bool {
	ops, inserts, err := decode(delta, len(base))
	if err != nil {
		return false
	}
	for piece := range pieces(base, ops, inserts) {
		if !bytes.HasPrefix(target, piece) {
			return false
		}
		target = target[len(piece):]
	}
	return len(target) == 0
}

// pieces yields the parts of the target in order. Its ops and inserts must come from decode.
func pieces(base []byte, ops []op, inserts []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		at := 0
		for _, o := range ops {
			if !yield(inserts[at:at+o.insert]) || !yield(base[o.offset:o.offset+o.length]) {
				return
			}
			at += o.insert
		}
	}
}

// decode reverses encode. It checks that each copy lies within the base, and that the ops use up the inserts exactly.
func decode(delta []byte, baseSize int) (ops []op, inserts []byte, _ error) {
	reader := bytes.NewReader(delta)
	count, err := binary.ReadUvarint(reader)
	if err != nil {
		return nil, nil, errMalformed
	}
	var end, inserted int
	for range count {
		o, err := readOp(reader, end)
		if err != nil {
			return nil, nil, errMalformed
		}
		insertFits := o.insert >= 0 && o.insert <= len(delta)-inserted
		copyFits := o.length >= 0 && o.length <= baseSize && o.offset >= 0 && o.offset <= baseSize-o.length
		if !insertFits || !copyFits {
			return nil, nil, errMalformed
		}
		ops = append(ops, o)
		end = o.offset + o.length
		inserted += o.insert
	}
	if inserted != reader.Len() {
		return nil, nil, errMalformed
	}
	return ops, delta[len(delta)-inserted:], nil
}

func readOp(reader *bytes.Reader, previousEnd int) (op, error) {
	var numbers [3]int
	for i := range numbers {
		number, err := binary.ReadVarint(reader)
		if err != nil {
			return op{}, err
		}
		numbers[i] = int(number)
	}
	return op{insert: numbers[0], length: numbers[1], offset: previousEnd + numbers[2]}, nil
}
