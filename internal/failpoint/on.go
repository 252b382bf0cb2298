//go:build failpoints

package failpoint

import "os"

var active = Name(os.Getenv(Variable))

// Active reports whether a bug is switched on.
func Active(name Name) bool { return name == active }
