package stack

import (
	"slices"
	"time"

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
	if !slices.Contains(guardModes, GuardMode(text)) {
		return "", fault.Invalid.Errorf("%.50q is not a mode of the guard: choose hold, flag or off", text)
	}
	return GuardMode(text), nil
}

// A GuardRule chooses the guard's mode for the stacks of a pattern, present and to come. Its JSON is stored format.
type GuardRule struct {
	Pattern   Pattern   `json:"pattern"`
	Mode      GuardMode `json:"mode"`
	CreatedBy string    `json:"createdBy"`
	CreatedAt time.Time `json:"createdAt"`
}

// GuardModeOf returns the mode of the narrowest rule that matches a name, or the strictest of several such. Without a
// rule it returns otherwise.
func GuardModeOf(name Name, rules []GuardRule, otherwise GuardMode) GuardMode {
	matching := slices.DeleteFunc(slices.Clone(rules), func(rule GuardRule) bool { return !rule.Pattern.Matches(name) })
	for _, mode := range guardModes {
		for _, rule := range matching {
			isNarrower := func(other GuardRule) bool {
				return rule.Pattern.Covers(other.Pattern) && !other.Pattern.Covers(rule.Pattern)
			}
			if rule.Mode == mode && !slices.ContainsFunc(matching, isNarrower) {
				return mode
			}
		}
	}
	return otherwise
}
