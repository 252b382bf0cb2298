package adopt

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/stream"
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

// reportBackend says how Terraform reaches the stack. A workspace gets no http address, where it would be "default".
func reportBackend(source stream.Stack, serverURL string, report *export.StackReport) {
	name, workspace := source.Name, source.Workspace
	host := hostOf(serverURL)
	switch {
	case !keepsWorkspace(source) && name.IsWorkspace():
		report.Notef("it was the workspace %q and is now %q: check what your code makes of terraform.workspace",
			workspace.Name, name.Workspace())
	case !keepsWorkspace(source):
		report.Notef("it was the workspace %q, and a project with a dot has none: terraform.workspace will be %q",
			workspace.Name, defaultWorkspace)
		report.Address = serverURL + "/tf/" + name.String()
	case workspace.IsHosted:
	case workspace.Name == "" || !name.IsWorkspace():
		report.Address = serverURL + "/tf/" + name.String()
	case workspace.Name == defaultWorkspace:
		report.Backend = fmt.Sprintf(remoteBlock, host, name.Org, "name", name.FullWorkspace())
	default:
		prefix := strings.TrimSuffix(name.FullWorkspace(), workspace.Name)
		report.Backend = fmt.Sprintf(remoteBlock, host, name.Org, "prefix", prefix)
	}
}

// workspaceAdvice returns the notes that hold for all the workspaces among the stacks.
func workspaceAdvice(stacks []stream.Stack, serverURL string) []string {
	var notes []string
	for _, source := range stacks {
		if source.Workspace.IsHosted {
			notes = append(notes, fmt.Sprintf("In each cloud or remote block, set hostname = %q and "+
				"organization = %q. Leave its workspaces block as it is, and terraform.workspace stays as it was.",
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
