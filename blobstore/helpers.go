package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
)

// MarkerKey is the object that says which store the blobs belong to.
const MarkerKey = "store.json"

// Read returns a small object whole.
func Read(ctx context.Context, store Store, key string) ([]byte, error) {
	object, err := store.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

// Exists reports whether there is an object.
func Exists(ctx context.Context, store Store, key string) (bool, error) {
	object, err := store.Open(ctx, key)
	switch {
	case errors.Is(err, fault.Missing):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, object.Close()
}

// A Series is objects whose keys are a prefix and a number.
type Series string

// Key returns the key of one member.
func (s Series) Key(number int) string { return fmt.Sprintf("%s%012d", string(s), number) }

// Number returns the number in a key, and whether the key is a member's.
func (s Series) Number(key string) (int, bool) {
	number, err := strconv.Atoi(strings.TrimPrefix(key, string(s)))
	return number, err == nil && number > 0 && s.Key(number) == key
}

// List returns the members' numbers, in no particular order.
func (s Series) List(ctx context.Context, store Store) (numbers []int, _ error) {
	for object, err := range store.List(ctx, string(s)) {
		if err != nil {
			return nil, err
		}
		if number, isMember := s.Number(object.Key); isMember {
			numbers = append(numbers, number)
		}
	}
	return numbers, nil
}

// Prune deletes the members below a number.
func (s Series) Prune(ctx context.Context, store Store, below int) error {
	numbers, err := s.List(ctx, store)
	for i := 0; err == nil && i < len(numbers); i++ {
		if numbers[i] < below {
			err = store.Delete(ctx, s.Key(numbers[i]))
		}
	}
	return err
}
