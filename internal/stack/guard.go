package stack

import (
	"slices"

	"github.com/statekeep/statekeep/internal/fault"
)

// A GuardMode says what the guard does when it trips. Its text is stored format.
type GuardMode string

// GuardFlag flags the version and pins the one before. GuardHold also holds the stack, where a run may have been in the
// wrong place.
const (
	GuardHold GuardMode = "hold"
	GuardFlag GuardMode = "flag"
	GuardOff  GuardMode = "off"
)

// guardModes has the strictest first.
var guardModes = []GuardMode{GuardHold, GuardFlag, GuardOff}

// ParseGuardMode reads hold, flag or off. warn is another word for flag.
func ParseGuardMode(text string) (GuardMode, error) {
	if text == "warn" {
		return GuardFlag, nil
	}
	return GuardMode(text), GuardMode(text).validate()
}

func (m GuardMode) validate() error {
	if !slices.Contains(guardModes, m) {
		return fault.Invalid.Errorf("%.50q is not a mode of the guard: choose hold, flag or off", string(m))
	}
	return nil
}
