// Package stackconfig finds Pulumi.<stack>.yaml files, and gives their secrets another key without touching the rest.
package stackconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/textfile"
)

// A Folder is the config files in a folder and below it.
type Folder struct {
	// Notes says which project files were passed over, such as templates.
	Notes []string

	root string
	// projects has, by project, the folders with its stacks' files.
	projects map[string][]string
	// orgCounts says how many orgs have each project and stack. A file names no org, so it can seem to be each one's.
	orgCounts map[stack.Name]int
}

func withoutOrg(name stack.Name) stack.Name {
	return stack.Name{Project: name.Project, Stack: name.Stack}
}

var extensions = []string{".yaml", ".yml"}

// Scan finds the projects in root and below it. names are all the stacks that a file could belong to. An empty root
// gives a folder without files.
func Scan(root string, names []stack.Name) (Folder, error) {
	f := Folder{root: root, projects: map[string][]string{}, orgCounts: map[stack.Name]int{}}
	if root == "" {
		return f, nil
	}
	for _, name := range names {
		f.orgCounts[withoutOrg(name)]++
	}
	if err := fs.WalkDir(os.DirFS(root), ".", f.visit); err != nil {
		return Folder{}, fmt.Errorf("the config folder %s: %w", root, err)
	}
	if len(f.projects) == 0 {
		reasons := append([]string{"there is no project in it or below it"}, f.Notes...)
		return Folder{}, fmt.Errorf("the config folder %s: %s", root, strings.Join(reasons, "; "))
	}
	return f, nil
}

func (f *Folder) visit(relative string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	name := entry.Name()
	if entry.IsDir() && relative != "." && (name == "node_modules" || strings.HasPrefix(name, ".")) {
		return fs.SkipDir
	}
	if !slices.ContainsFunc(extensions, func(extension string) bool { return name == "Pulumi"+extension }) {
		return nil
	}
	path := filepath.Join(f.root, relative)
	project, err := readProject(path)
	if err != nil {
		f.Notes = append(f.Notes, fmt.Sprintf("%s was passed over: %v", path, err))
		return nil
	}
	f.projects[project.Name] = append(f.projects[project.Name], filepath.Join(filepath.Dir(path), project.ConfigDir))
	return nil
}

type projectFile struct {
	Name      string `yaml:"name"`
	ConfigDir string `yaml:"stackConfigDir"`
}

func readProject(path string) (projectFile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return projectFile{}, err
	}
	var project projectFile
	err = yaml.Unmarshal(textfile.Decode(text), &project)
	return project, err
}

// HasFiles reports whether a stack has a config file.
func (f Folder) HasFiles(name stack.Name) bool { return len(f.files(name)) > 0 }

func (f Folder) files(name stack.Name) []string {
	var paths []string
	for _, folder := range f.projects[name.Project] {
		for _, extension := range extensions {
			path := filepath.Join(folder, "Pulumi."+name.Stack+extension)
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
