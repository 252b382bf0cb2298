package stack

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/statekeep/statekeep/checkpoint"
)

// stateAddress ends the address of a state or of its outputs. A proxy may have put a prefix before it.
var stateAddress = regexp.MustCompile(`/tf/([^/]+)/([^/]+)/([^/]+)(?:/outputs)?$`)

// Referenced returns the stacks that a reference in the state of n may mean. Hosts are not compared, since a server
// has many names that it does not know.
func (n Name) Referenced(reference checkpoint.Reference) []Name {
	switch {
	case reference.Stack != "":
		return n.completed(strings.Split(reference.Stack, "/"))
	case reference.Workspace != "":
		return []Name{NameOfWorkspace(cmp.Or(reference.Org, n.Org), reference.Workspace)}
	}
	address, _, _ := strings.Cut(reference.Address, "?")
	if parts := stateAddress.FindStringSubmatch(address); parts != nil {
		return []Name{{Org: parts[1], Project: parts[2], Stack: parts[3]}}
	}
	return nil
}

// completed reads a short name as the Pulumi CLI does in the project of n. Which org the CLI took for its default is
// not in the state.
func (n Name) completed(parts []string) []Name {
	switch len(parts) {
	case 1:
		return []Name{{n.Org, n.Project, parts[0]}, {DefaultOrg, n.Project, parts[0]}}
	case 2:
		return []Name{{parts[0], n.Project, parts[1]}}
	case 3:
		return []Name{{parts[0], parts[1], parts[2]}}
	}
	return nil
}
