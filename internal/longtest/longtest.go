// Package longtest tells a test whether it runs under `make test-long`, where sweeps and states have their full size.
package longtest

import (
	"os"
	"testing"
)

// Variable turns the long forms on, unless it is empty.
const Variable = "STATEKEEP_TEST_LONG"

// on is read at once, because some tests empty the environment.
var on = os.Getenv(Variable) != ""

// On reports whether the long forms are to run.
func On() bool { return on }

// Choose returns long under `make test-long`, and otherwise short.
func Choose[T any](short, long T) T {
	if on {
		return long
	}
	return short
}

// Only skips a test that has no short form.
func Only(t testing.TB) {
	t.Helper()
	if !on {
		t.Skip("`make test-long` runs this")
	}
}
