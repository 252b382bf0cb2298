package adopt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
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

// Names has what a person has chosen for some Terraform states, by the key or the place of each.
type Names map[string]Choice

// A Choice is a stack's name, and the state's workspace where its key does not show that.
type Choice struct {
	Stack     string `yaml:"stack"`
	Workspace string `yaml:"workspace"`
}

// UnmarshalText takes a name alone.
func (c *Choice) UnmarshalText(name []byte) error {
	c.Stack = string(name)
	return nil
}

// ReadNames reads a YAML or JSON file.
func ReadNames(path string) (Names, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var names Names
	decoder := yaml.NewDecoder(bytes.NewReader(textfile.Decode(text)))
	decoder.KnownFields(true)
	if err := decoder.Decode(&names); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf(`%s must have lines of the form "KEY: PROJECT/STACK": %w`, path, err)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf(`%s names no stack: write lines of the form "KEY: PROJECT/STACK"`, path)
	}
	for _, key := range slices.Sorted(maps.Keys(names)) {
		if _, err := stack.ParseName(names[key].Stack); err != nil {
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
		text := n[key].Stack
		if strings.Count(text, "/") == 1 {
			text = source.Name.Org + "/" + text
		}
		name, err := stack.ParseName(text)
		if err != nil {
			return err
		}
		found[i].Name = name
		found[i].Workspace.Name = cmp.Or(n[key].Workspace, source.Workspace.Name)
	}
	if len(unused) > 0 {
		return fault.Invalid.Errorf("--names has keys that no Terraform state at the source has: %q",
			slices.Sorted(maps.Keys(unused)))
	}
	return nil
}
