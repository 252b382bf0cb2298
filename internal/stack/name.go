package stack

import (
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
)

// DefaultOrg is the org of a name that gives none. Pulumi's DIY backends use the same one.
const DefaultOrg = "organization"

// A Name labels a stack. Upper and lower case differ.
type Name struct {
	Org     string `json:"org"`
	Project string `json:"project"`
	Stack   string `json:"stack"`
}

// ParseName reads org/project/stack, or project/stack in the default org.
func ParseName(text string) (Name, error) {
	parts := splitName(text)
	if len(parts) != 3 {
		return Name{}, fault.Invalid.Errorf("%q is not a stack name: write org/project/stack or project/stack", text)
	}
	name := Name{Org: parts[0], Project: parts[1], Stack: parts[2]}
	return name, name.Validate()
}

func splitName(text string) []string {
	parts := strings.Split(text, "/")
	if len(parts) == 2 {
		return []string{DefaultOrg, parts[0], parts[1]}
	}
	return parts
}

func (n Name) String() string { return n.Org + "/" + n.Project + "/" + n.Stack }

// Compare orders names by org, project and stack.
func (n Name) Compare(other Name) int {
	return slices.Compare([]string{n.Org, n.Project, n.Stack}, []string{other.Org, other.Project, other.Stack})
}

// Validate says what is wrong with the name, if anything.
func (n Name) Validate() error {
	if err := ValidatePart("org", n.Org); err != nil {
		return err
	}
	if err := ValidatePart("project", n.Project); err != nil {
		return err
	}
	return ValidatePart("stack", n.Stack)
}

var namePart = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

// ValidatePart checks one part of a name. role is "org", "project" or "stack".
func ValidatePart(role, part string) error {
	if !namePart.MatchString(part) || part == "." || part == ".." {
		return fault.Invalid.Errorf(
			`invalid %s name %.110q: use 1 to 100 letters, digits, "_", "-" and ".", other than "." and ".."`,
			role, part)
	}
	return nil
}
