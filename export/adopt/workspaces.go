package adopt

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// Terraform code can build names from terraform.workspace. If a move changed that value, the next plan would replace
// every such resource.

const defaultWorkspace = "default"

const remoteBlock = `terraform {
  backend "remote" {
    hostname     = %q
    organization = %q
    workspaces {
      %s = %q
    }
  }
}`

// keepsWorkspace reports whether some backend block gives the stack's code the terraform.workspace that it had.
func keepsWorkspace(source stream.Stack) bool {
	name, workspace := source.Name, source.Workspace
	switch {
	case workspace.IsHosted:
		return name.IsWorkspace() && name.Workspace() == workspace.Name
	case workspace.Name == "", workspace.Name == defaultWorkspace:
		return true
	}
	return name.IsWorkspace() && strings.HasSuffix(name.Stack, workspace.Name)
}

// checkWorkspace refuses a name with which a workspace would get a plan that destroys. all has the source's stacks.
func checkWorkspace(source stream.Stack, all []stream.Stack) error {
	if !keepsWorkspace(source) {
		return fault.Conflict.Errorf("no stack can have the name of its workspace %q, so terraform.workspace would "+
			"change: choose a name with --names", source.Workspace.Name)
	}
	family := source.Workspace.Family
	if family == "" {
		return nil
	}
	for _, other := range all {
		sharesProject := other.Name.Org == source.Name.Org && other.Name.Project == source.Name.Project
		if sharesProject && other.Workspace.Family != "" && other.Workspace.Family != family {
			return fault.Conflict.Errorf("its backend block would also list %s, which is another configuration's: "+
				"choose projects that differ with --names", other.Place)
		}
	}
	return nil
}

// reportBackend says how Terraform reaches the stack. A workspace gets no http address if it can have a block.
func reportBackend(source stream.Stack, serverURL string, report *export.StackReport) {
	name, workspace := source.Name, source.Workspace
	if workspace.Name == "" || !name.IsWorkspace() {
		report.Address = serverURL + "/tf/" + name.String()
	}
	if !keepsWorkspace(source) {
		report.Notef("it was the workspace %q. Under its new name, change its backend block, and check what your "+
			"code makes of terraform.workspace", workspace.Name)
		return
	}
	if report.Address == "" && !workspace.IsHosted {
		report.Backend = blockFor(name, workspace.Name, hostOf(serverURL))
	}
}

func blockFor(name stack.Name, workspace, host string) string {
	if workspace == defaultWorkspace {
		return fmt.Sprintf(remoteBlock, host, name.Org, "name", name.FullWorkspace())
	}
	return fmt.Sprintf(remoteBlock, host, name.Org, "prefix", strings.TrimSuffix(name.FullWorkspace(), workspace))
}

// workspaceAdvice returns the notes that hold for all the workspaces among the stacks.
func workspaceAdvice(stacks []stream.Stack, serverURL string) []string {
	var notes []string
	for _, source := range stacks {
		if source.Workspace.IsHosted && keepsWorkspace(source) {
			notes = append(notes, fmt.Sprintf("For the workspaces that kept their names, set hostname = %q and "+
				"organization = %q in each cloud or remote block, and leave the rest of that as it is.",
				hostOf(serverURL), source.Name.Org))
		}
		if source.Workspace.Name != "" && !strings.HasPrefix(serverURL, "https://") {
			notes = append(notes, "The cloud and remote backends need the server on HTTPS, even on loopback.")
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

func hostOf(serverURL string) string {
	parsed, err := url.Parse(serverURL)
	if err != nil {
		return serverURL
	}
	return parsed.Host
}
