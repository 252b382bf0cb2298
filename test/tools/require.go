package tools

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

// InCI reports whether a missing program is a failure, and not a reason to skip.
func InCI() bool { return inCI }

// Require returns the program's path, or skips the test where it cannot be had.
func (t Tool) Require(test testing.TB) string {
	test.Helper()
	path, err := t.Path(test.Context())
	if errors.Is(err, ErrUnavailable) && !InCI() {
		test.Skip(err)
	}
	require.NoError(test, err)
	return path
}
