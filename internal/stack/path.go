package stack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// Fitted returns text with a hyphen in place of each run of characters that a name may not have.
func Fitted(text string) string { return unfitForName.ReplaceAllString(text, "-") }

// NameOfPath returns the stack for the path of a Terraform state, which may have any number of parts. fallback is the
// project of a path that names none.
func NameOfPath(org string, parts []string, fallback string) Name {
	parts = TrimStateFile(parts)
	name := "default"
	if len(parts) > 1 {
		name = parts[len(parts)-1]
		parts = parts[:len(parts)-1]
	}
	return Name{Org: org, Project: Fitted(cmp.Or(strings.Join(parts, "-"), fallback)), Stack: Fitted(name)}
}

// TrimStateFile takes from a path the extension and the file name that every Terraform state could have.
func TrimStateFile(parts []string) []string {
	last := strings.TrimSuffix(parts[len(parts)-1], ".tfstate")
	folders := slices.Clone(parts[:len(parts)-1])
	if last == "terraform" || parts[len(parts)-1] == "tofu.tfstate" {
		return folders
	}
	return append(folders, last)
}
