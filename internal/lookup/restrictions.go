package lookup

import (
	"fmt"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Freeze is a stack's own, or that of a standing rule.
type Freeze struct {
	User   string
	Since  time.Time
	Reason string
	// Rule is the rule's pattern as it is shown. It is empty for the stack's own freeze.
	Rule string
}

// Freezes returns all that freezes the stack, its own freeze first.
func (s Stack) Freezes() []Freeze {
	var freezes []Freeze
	if s.Freeze != nil {
		freezes = append(freezes, Freeze{User: s.Freeze.User, Since: s.Freeze.Since, Reason: s.FreezeReason()})
	}
	for _, rule := range s.RulesOfKind(stack.FreezeRule) {
		freezes = append(freezes, Freeze{
			User: rule.CreatedBy, Since: rule.CreatedAt, Reason: rule.Reason, Rule: rule.Pattern.Shown(),
		})
	}
	return freezes
}

// Explain says why the stack of that name is frozen, and how that ends.
func (f Freeze) Explain(name stack.Name) string {
	frozen := name.String()
	if f.Rule != "" {
		frozen = "'" + f.Rule + "'"
	}
	return fmt.Sprintf("Stack %s was frozen by %s at %s: %s. `statekeep unfreeze %s` ends that.",
		name, f.User, f.Since.Format(time.RFC3339), strings.TrimSuffix(f.Reason, "."), frozen)
}

// RulesOfKind returns the standing rules of a kind that match the stack.
func (s Stack) RulesOfKind(kind stack.RuleKind) stack.StandingRules {
	return s.Rules.OfKind(kind).On(s.Name)
}

// IsFrozen reports whether the stack is frozen, on its own or by a standing rule.
func (s Stack) IsFrozen() bool { return s.Freeze != nil || len(s.RulesOfKind(stack.FreezeRule)) > 0 }

// IsProtected reports whether the stack is protected, on its own or by a standing rule.
func (s Stack) IsProtected() bool { return s.Protected || len(s.RulesOfKind(stack.ProtectRule)) > 0 }

// CheckNotFrozen fails with each reason for which the stack is frozen.
func (s Stack) CheckNotFrozen() error {
	var reasons []string
	for _, freeze := range s.Freezes() {
		reasons = append(reasons, freeze.Explain(s.Name))
	}
	if len(reasons) == 0 {
		return nil
	}
	return fault.Restricted.Errorf("%s", strings.Join(reasons, " "))
}

// CheckNotProtected fails with all that it takes to end the stack's protection.
func (s Stack) CheckNotProtected() error {
	var commands []string
	if s.Protected {
		commands = append(commands, fmt.Sprintf("`statekeep unprotect %s`", s.Name))
	}
	for _, rule := range s.RulesOfKind(stack.ProtectRule) {
		commands = append(commands, fmt.Sprintf("`statekeep unprotect '%s'`", rule.Pattern.Shown()))
	}
	if len(commands) == 0 {
		return nil
	}
	return fault.Restricted.Errorf("Stack %s is protected from deletion. %s ends that.",
		s.Name, strings.Join(commands, " with "))
}
