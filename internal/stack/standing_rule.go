package stack

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
)

// A RuleKind says what a standing rule does. Its text is stored format.
type RuleKind string

// Each is the name of the command that sets it.
const (
	GuardRule         RuleKind = "guard"
	FreezeRule        RuleKind = "freeze"
	ProtectRule       RuleKind = "protect"
	RetainRule        RuleKind = "retain"
	RequireCreateRule RuleKind = "require-create"
)

var ruleKinds = []RuleKind{GuardRule, FreezeRule, ProtectRule, RetainRule, RequireCreateRule}

// Validate says if there is no such kind.
func (k RuleKind) Validate() error {
	if !slices.Contains(ruleKinds, k) {
		return fault.Invalid.Errorf("%.50q is not a kind of rule: choose from %s", string(k), ruleKinds)
	}
	return nil
}

// A StandingRule holds for the stacks of a pattern, present and to come. A pattern has at most one of each kind. Its
// JSON is stored format.
type StandingRule struct {
	Kind    RuleKind `json:"kind"`
	Pattern Pattern  `json:"pattern"`
	RuleSetting
	CreatedBy string    `json:"createdBy"`
	CreatedAt time.Time `json:"createdAt"`
}

// A RuleSetting has one field for each kind of rule that takes a value. It is not sealed. Its JSON is stored format.
type RuleSetting struct {
	Mode   GuardMode `json:"mode,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Keep   Retention `json:"keep,omitzero"`
}

// Validate says what is wrong with the rule, if anything.
func (r StandingRule) Validate() error {
	if err := r.Kind.Validate(); err != nil {
		return err
	}
	switch {
	case r.Kind != GuardRule && r.Mode != "":
		return fault.Invalid.Errorf("only a rule of the kind %s has a mode", GuardRule)
	case r.Kind != FreezeRule && r.Reason != "":
		return fault.Invalid.Errorf("only a rule of the kind %s has a reason", FreezeRule)
	case r.Kind != RetainRule && !r.Keep.KeepsAll():
		return fault.Invalid.Errorf("only a rule of the kind %s says what to keep", RetainRule)
	case r.Keep.Versions < 0:
		return fault.Invalid.Errorf("the number of versions to keep cannot be negative")
	case r.Kind == GuardRule:
		return r.Mode.validate()
	case r.Kind == FreezeRule:
		return ValidateFreezeReason(r.Reason)
	}
	return nil
}

// String says which rule this is.
func (r StandingRule) String() string { return fmt.Sprintf("%s on %s", r.Kind, r.Pattern.Shown()) }

// Setting returns the rule's value in words. It is empty for a kind that takes none.
func (r StandingRule) Setting() string {
	if r.Kind == RetainRule {
		return r.Keep.String()
	}
	return cmp.Or(string(r.Mode), r.Reason)
}

// StandingRules are some of a store's.
type StandingRules []StandingRule

// OfKind returns the rules of one kind.
func (rules StandingRules) OfKind(kind RuleKind) StandingRules {
	return slices.DeleteFunc(slices.Clone(rules), func(rule StandingRule) bool { return rule.Kind != kind })
}

// On returns the rules whose patterns match a name.
func (rules StandingRules) On(name Name) StandingRules {
	return slices.DeleteFunc(slices.Clone(rules), func(rule StandingRule) bool { return !rule.Pattern.Matches(name) })
}

// Without returns the rules, apart from the one with that kind and pattern.
func (rules StandingRules) Without(kind RuleKind, pattern Pattern) StandingRules {
	isIt := func(rule StandingRule) bool { return rule.Kind == kind && rule.Pattern == pattern }
	return slices.DeleteFunc(slices.Clone(rules), isIt)
}

// narrowest leaves out each rule to which another is the exception.
func (rules StandingRules) narrowest() StandingRules {
	return slices.DeleteFunc(slices.Clone(rules), func(rule StandingRule) bool {
		return slices.ContainsFunc(rules, func(other StandingRule) bool {
			return rule.Pattern.Covers(other.Pattern) && !other.Pattern.Covers(rule.Pattern)
		})
	})
}

// GuardMode returns the mode of the narrowest rule that matches a name, or the strictest of several such. Without a
// rule it returns otherwise.
func (rules StandingRules) GuardMode(name Name, otherwise GuardMode) GuardMode {
	narrowest := rules.OfKind(GuardRule).On(name).narrowest()
	for _, mode := range guardModes {
		if slices.ContainsFunc(narrowest, func(rule StandingRule) bool { return rule.Mode == mode }) {
			return mode
		}
	}
	return otherwise
}

// InForce returns the rules that count for a name. Of the guard's and of retention, those are the narrowest.
func (rules StandingRules) InForce(name Name) StandingRules {
	var inForce StandingRules
	for _, kind := range ruleKinds {
		matching := rules.OfKind(kind).On(name)
		if kind == GuardRule || kind == RetainRule {
			matching = matching.narrowest()
		}
		inForce = append(inForce, matching...)
	}
	return inForce
}

// Retentions returns what the narrowest rules that match a name keep. It is empty if no rule matches.
func (rules StandingRules) Retentions(name Name) Retentions {
	var retentions Retentions
	for _, rule := range rules.OfKind(RetainRule).On(name).narrowest() {
		retentions = append(retentions, rule.Keep)
	}
	return retentions
}

// ErrCreateRequired is the cause of the error of [StandingRules.CheckMayAppear].
var ErrCreateRequired = errors.New("only the command create makes this stack")

// CheckMayAppear fails if a client may not make a stack of that name.
func (rules StandingRules) CheckMayAppear(name Name) error {
	requiring := rules.OfKind(RequireCreateRule).On(name)
	if len(requiring) == 0 {
		return nil
	}
	return fault.Restricted.Wrap(ErrCreateRequired, "Stack %s does not exist, and only `statekeep create` makes one "+
		"in %s. Check the name, or run `statekeep create %[1]s --tool TOOL`.", name, requiring[0].Pattern.Shown())
}
