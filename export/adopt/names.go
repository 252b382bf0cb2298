package adopt

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/textfile"
)

// Names has stacks' names as a person wrote them, by the key or the place of each Terraform state.
type Names map[string]string

// ReadNames reads a YAML or JSON file.
func ReadNames(path string) (Names, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var names Names
	if err := yaml.Unmarshal(textfile.Decode(text), &names); err != nil {
		return nil, fmt.Errorf(`%s must have lines of the form "KEY: PROJECT/STACK": %w`, path, err)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf(`%s names no stack: write lines of the form "KEY: PROJECT/STACK"`, path)
	}
	for _, key := range slices.Sorted(maps.Keys(names)) {
		if _, err := stack.ParseName(names[key]); err != nil {
			return nil, fmt.Errorf("%s, for %q: %w", path, key, err)
		}
	}
	return names, nil
}

// entryFor returns the key under which a stack is named, or the empty string.
func (n Names) entryFor(source stream.Stack) string {
	for _, key := range []string{source.Key, source.Place} {
		if _, isNamed := n[key]; isNamed && source.Key != "" {
			return key
		}
	}
	return ""
}

func (n Names) has(source stream.Stack) bool { return n.entryFor(source) != "" }

// apply renames the stacks. An entry that fits none is a slip, by which a state would get a name that nobody meant.
func (n Names) apply(found []stream.Stack) error {
	unused := maps.Clone(n)
	for i, source := range found {
		key := n.entryFor(source)
		if key == "" {
			continue
		}
		delete(unused, key)
		text := n[key]
		if strings.Count(text, "/") == 1 {
			text = source.Name.Org + "/" + text
		}
		name, err := stack.ParseName(text)
		if err != nil {
			return err
		}
		found[i].Name = name
	}
	if len(unused) > 0 {
		return fault.Invalid.Errorf("--names has keys that no Terraform state at the source has: %q",
			slices.Sorted(maps.Keys(unused)))
	}
	return nil
}
