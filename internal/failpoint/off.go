//go:build !failpoints

package failpoint

// Active reports whether a bug is switched on, which in this build none is.
func Active(Name) bool { return false }
