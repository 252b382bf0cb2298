package stack

import "strings"

// WorkspaceProject has the workspaces whose names have no dot.
const WorkspaceProject = "default"

// NameOfWorkspace returns the stack behind a workspace of Terraform's cloud and remote backends.
func NameOfWorkspace(org, workspace string) Name {
	project, name, hasProject := strings.Cut(workspace, ".")
	if !hasProject {
		return Name{Org: org, Project: WorkspaceProject, Stack: workspace}
	}
	return Name{Org: org, Project: project, Stack: name}
}

// IsWorkspace reports whether any workspace name leads to the stack.
func (n Name) IsWorkspace() bool { return !strings.Contains(n.Project, ".") }

// Workspace returns the shortest workspace name of a stack that has one.
func (n Name) Workspace() string {
	if n.Project == WorkspaceProject && !strings.Contains(n.Stack, ".") {
		return n.Stack
	}
	return n.FullWorkspace()
}

// FullWorkspace returns the workspace name with its project.
func (n Name) FullWorkspace() string { return n.Project + "." + n.Stack }

// ProjectTag keeps the project that a cloud block names. Such a project is no part of a workspace's name.
const ProjectTag = "terraform:project"

// InWorkspaceProject reports whether a cloud block that names the project selects the stack.
func (r Row) InWorkspaceProject(project string) bool {
	return r.Name.Project == project || r.Tags[ProjectTag] == project
}
