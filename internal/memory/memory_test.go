package memory_test

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/memory"
)

func TestTheLimitHasAFloorAndYieldsToTheEnvironment(t *testing.T) {
	current := func() int64 { return debug.SetMemoryLimit(-1) }
	defer debug.SetMemoryLimit(current())

	t.Setenv("GOMEMLIMIT", "")
	memory.Limit(1)
	require.EqualValues(t, 256<<20, current())
	memory.Limit(2 << 30)
	require.EqualValues(t, 2<<30, current())

	t.Setenv("GOMEMLIMIT", "2GiB")
	memory.Limit(1 << 30)
	require.EqualValues(t, 2<<30, current())
}
