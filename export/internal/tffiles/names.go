// Package tffiles reads and writes Terraform states that are kept as files, in a folder or a bucket.
package tffiles

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/stack"
)

const (
	extension = ".tfstate"
	// historySuffix makes the name of the folder with a state's earlier versions.
	historySuffix = ".history/"
	// backupSuffix makes the name of the file in which Terraform keeps the version before.
	backupSuffix = ".backup"

	// The S3 backend and the local one keep their workspaces in these folders.
	bucketWorkspaces = "env:"
	localWorkspaces  = "terraform.tfstate.d"
)

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// nameOf returns the stack for a key, as docs/migration.md describes. fallback is the project of a key that names none.
func nameOf(org, key, fallback string) stack.Name {
	stackName, parts := cutWorkspace(strings.Split(strings.TrimSuffix(key, extension), "/"))
	if parts[len(parts)-1] == "terraform" {
		parts = parts[:len(parts)-1]
	}
	if stackName == "" && len(parts) > 1 {
		stackName = parts[len(parts)-1]
		parts = parts[:len(parts)-1]
	}
	project := strings.Join(parts, "-")
	return stack.Name{
		Org:     org,
		Project: unfitForName.ReplaceAllString(cmp.Or(project, fallback), "-"),
		Stack:   unfitForName.ReplaceAllString(cmp.Or(stackName, "default"), "-"),
	}
}

// cutWorkspace returns the workspace that the parts of a key name, if any, and the other parts.
func cutWorkspace(parts []string) (workspace string, rest []string) {
	i := slices.IndexFunc(parts, func(part string) bool { return part == bucketWorkspaces || part == localWorkspaces })
	if i < 0 || i+2 >= len(parts) {
		return "", parts
	}
	return parts[i+1], slices.Concat(parts[:i], parts[i+2:])
}

// LayoutOf returns the files of a stack, below the folder "terraform".
func LayoutOf(name stack.Name) stream.Layout {
	current := "terraform/" + name.Project + "/" + name.Stack + extension
	return stream.Layout{Current: current, Render: func(_ int, entry stream.Entry) ([]byte, []stream.File, error) {
		key := fmt.Sprintf("%s%s%08d%s", current, historySuffix, entry.Version.Number, extension)
		return entry.State, []stream.File{{Key: key, Content: entry.State}}, nil
	}}
}
