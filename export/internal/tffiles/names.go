// Package tffiles reads and writes Terraform states that are kept as files, in a folder or a bucket.
package tffiles

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/stack"
)

const (
	extension = ".tfstate"
	// historySuffix makes the name of the folder with an ejected state's versions.
	historySuffix = ".history/"

	// Azure's backend puts this and the workspace at the end of a key.
	azureWorkspace = "env:"
)

// usualWorkspacePrefixes are the folders in which the S3 backend and the local one keep their workspaces.
var usualWorkspacePrefixes = []string{"env:", "terraform.tfstate.d"}

// namesOfNoWorkspace are that of the default workspace, and those of local states that were copied into a bucket.
var namesOfNoWorkspace = []string{"default", "terraform", "tofu"}

var (
	// earlierCopy matches the file of a version before the current one, and has the state's own key in its group. It is
	// either in an ejected history, or one of Terraform's backups.
	earlierCopy = regexp.MustCompile(`^(.+\.tfstate)\.history/\d{8,}\.tfstate$|^(.+?)(?:\.\d+)?\.backup$`)
	// ejectedOrg matches an ejected state of another org than the default one, in the whole folder that eject wrote.
	ejectedOrg = regexp.MustCompile(`(?:^|/)orgs/([^/]+)/terraform/[^/]+/[^/]+$`)
)

// ownerOf returns the key of the state that a file is an earlier copy of, or else the empty string.
func ownerOf(key string) string {
	match := earlierCopy.FindStringSubmatch(key)
	if match == nil {
		return ""
	}
	return cmp.Or(match[1], match[2])
}

// A namer gives keys the names that docs/migration.md describes.
type namer struct {
	// org is empty unless a person has chosen it.
	org string
	// root is where the keys start. It names what a key is too short to name.
	root              string
	workspacePrefixes []string
	// inGoogle is set for a bucket of Google's, whose backend names each file after its workspace.
	inGoogle bool
}

func (n namer) nameOf(key string) stack.Name {
	org, fallback := cmp.Or(n.org, stack.DefaultOrg), path.Base(n.root)
	parsed := n.parse(key)
	if n.inGoogle && key == "default"+extension {
		return stack.NameOfPath(org, []string{fallback, "default"}, fallback) // It belongs with the files beside it.
	}
	if parsed.workspace == "" {
		return stack.NameOfPath(org, strings.Split(key, "/"), fallback)
	}
	project := strings.Join(stack.TrimStateFile(strings.Split(parsed.defaultKey, "/")), "-")
	if parsed.isGoogles {
		folder, _ := path.Split(key)
		project = strings.ReplaceAll(strings.Trim(folder, "/"), "/", "-")
	}
	// No workspace name could reach a project with a dot.
	project = strings.ReplaceAll(stack.Fitted(cmp.Or(project, parsed.customPrefix, fallback)), ".", "-")
	return stack.Name{Org: org, Project: project, Stack: stack.Fitted(parsed.workspace)}
}

// nameOfEjected reverses [LayoutOf].
func (n namer) nameOfEjected(key string) stack.Name {
	full := n.root + "/" + key
	org := stack.DefaultOrg
	if match := ejectedOrg.FindStringSubmatch(full); match != nil {
		org = match[1]
	}
	return stack.Name{
		Org: cmp.Or(n.org, org), Project: stack.Fitted(path.Base(path.Dir(full))),
		Stack: strings.TrimSuffix(path.Base(full), extension),
	}
}

// A parsedKey is what a key says of workspaces.
type parsedKey struct {
	// workspace is empty for a key that names none.
	workspace    string
	customPrefix string
	// defaultKey is that of the same configuration's default workspace.
	defaultKey string
	// isGoogles is set for a key whose file name is its workspace.
	isGoogles bool
}

func (n namer) parse(key string) parsedKey {
	for _, prefix := range n.workspacePrefixes {
		prefix = strings.Trim(prefix, "/")
		after, hasPrefix := strings.CutPrefix(key, prefix+"/")
		if workspace, rest, hasRest := strings.Cut(after, "/"); hasPrefix && hasRest {
			return parsedKey{workspace: workspace, customPrefix: prefix, defaultKey: rest}
		}
	}
	// These names are unusual enough to count anywhere, as in a folder of many modules or copied buckets.
	for _, prefix := range usualWorkspacePrefixes {
		before, after, _ := strings.Cut("/"+key, "/"+prefix+"/")
		if workspace, rest, hasRest := strings.Cut(after, "/"); hasRest {
			return parsedKey{workspace: workspace, defaultKey: strings.TrimPrefix(before+"/"+rest, "/")}
		}
	}
	folder, base := path.Split(key)
	workspace, isState := strings.CutSuffix(base, extension)
	if n.inGoogle && isState && !slices.Contains(namesOfNoWorkspace, workspace) {
		return parsedKey{workspace: workspace, defaultKey: folder + "default" + extension, isGoogles: true}
	}
	base, workspace, _ = strings.Cut(base, azureWorkspace)
	if base == "" || workspace == "" {
		return parsedKey{defaultKey: key}
	}
	return parsedKey{workspace: workspace, defaultKey: folder + base}
}

// LayoutOf returns the files of a stack, below the folder "terraform".
func LayoutOf(name stack.Name) stream.Layout {
	current := "terraform/" + name.Project + "/" + name.Stack + extension
	return stream.Layout{Current: current, Render: func(_ int, entry stream.Entry) ([]byte, []stream.File, error) {
		key := fmt.Sprintf("%s%s%08d%s", current, historySuffix, entry.Version.Number, extension)
		return entry.State, []stream.File{{Key: key, Content: entry.State}}, nil
	}}
}
