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

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/textfile"
)

// Projects holds, by project, the folders with its stacks' files.
type Projects map[string][]string

var extensions = []string{".yaml", ".yml"}

// Find returns the projects in a folder and below it, and says which project files it passed over, such as templates.
func Find(root string) (projects Projects, passedOver []string, _ error) {
	projects = Projects{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !slices.ContainsFunc(extensions, func(extension string) bool { return entry.Name() == "Pulumi"+extension }):
			return nil
		}
		var project struct {
			Name      string `yaml:"name"`
			ConfigDir string `yaml:"stackConfigDir"`
		}
		text, err := os.ReadFile(filepath.Join(root, path))
		if err == nil {
			err = yaml.Unmarshal(textfile.Decode(text), &project)
		}
		if err != nil {
			passedOver = append(passedOver, fmt.Sprintf("%s was passed over: %v", filepath.Join(root, path), err))
			return nil
		}
		projects[project.Name] = append(projects[project.Name], filepath.Join(root, filepath.Dir(path), project.ConfigDir))
		return nil
	})
	if err == nil && len(projects) == 0 {
		err = errors.New(strings.Join(append([]string{"there is no project in it or below it"}, passedOver...), "; "))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the config folder %s: %w", root, err)
	}
	return projects, passedOver, nil
}

// Files returns the paths of a stack's config files.
func (p Projects) Files(name catalog.Name) (paths []string) {
	for _, folder := range p[name.Project] {
		for _, extension := range extensions {
			path := filepath.Join(folder, "Pulumi."+name.Stack+extension)
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
