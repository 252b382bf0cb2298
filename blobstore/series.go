package blobstore

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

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
	if err != nil {
		return err
	}
	for _, number := range numbers {
		if number >= below {
			continue
		}
		if err := store.Delete(ctx, s.Key(number)); err != nil {
			return err
		}
	}
	return nil
}
