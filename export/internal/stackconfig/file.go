package stackconfig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/textfile"
)

const saltKey = "encryptionsalt"

// A File is one stack's config file.
type File struct {
	// Salt is its encryptionsalt, and Provider its secretsprovider.
	Salt, Provider string
	Ciphertexts    []string

	path           string
	original, text []byte
	// root is nil for a file with nothing in it.
	root *yaml.Node
}

// Read reads a config file.
func Read(path string) (*File, error) {
	original, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, original)
}

func parse(path string, original []byte) (*File, error) {
	f := &File{path: path, original: original, text: textfile.Decode(original)}
	var document yaml.Node
	if err := yaml.Unmarshal(f.text, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return f, nil
	}
	f.root = document.Content[0]
	if f.root.Kind != yaml.MappingNode {
		return nil, errors.New("this is not a stack's config file")
	}
	for pair := range slices.Chunk(f.root.Content, 2) {
		switch pair[0].Value {
		case saltKey:
			f.Salt = pair[1].Value
		case "secretsprovider":
			f.Provider = pair[1].Value
		}
	}
	f.Ciphertexts = ciphertextsIn(f.root)
	return f, nil
}

// ciphertextsIn returns the value of each {secure: …} in a node.
func ciphertextsIn(node *yaml.Node) []string {
	var found []string
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 {
		key, value := node.Content[0], node.Content[1]
		if key.Value == "secure" && value.Tag == "!!str" {
			found = append(found, value.Value)
		}
	}
	for _, child := range node.Content {
		found = append(found, ciphertextsIn(child)...)
	}
	return found
}

// UsesService reports whether a server, and not the CLI, holds the key of the file's secrets.
func (f *File) UsesService() bool {
	return f.Salt == "" && slices.Contains([]string{"", "default", "service"}, f.Provider)
}

// Rewrite replaces the file with one that has the given ciphertexts in place of its own, and salt unless that is empty.
func (f *File) Rewrite(ciphertexts []string, salt string) error {
	var pairs []string
	for i, old := range f.Ciphertexts {
		pairs = append(pairs, old, ciphertexts[i])
	}
	text := string(f.text)
	if salt != "" {
		text = f.withSetting(saltKey + `: "` + salt + `"`)
	}
	encoded, err := textfile.EncodeLike(f.original, []byte(strings.NewReplacer(pairs...).Replace(text)))
	if err != nil {
		return err
	}
	// The edit is to the text, so it is checked by reading the result as the CLI will.
	edited, err := parse(f.path, encoded)
	if err != nil || !slices.Equal(edited.Ciphertexts, ciphertexts) || edited.Salt != salt {
		return errors.New("it is written in a way that cannot be edited, " +
			"as with a secret over several lines or an empty encryptionsalt; it is unchanged")
	}
	path, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return durable.Replace(path, bytes.NewReader(encoded), info.Mode().Perm())
}

// withSetting returns the text with one more setting in front of the others.
func (f *File) withSetting(setting string) string {
	text := string(f.text)
	lineEnd := "\n"
	if strings.Contains(text, "\r\n") {
		lineEnd = "\r\n"
	}
	if f.root == nil {
		return text + lineEnd + setting + lineEnd
	}
	lines := strings.SplitAfter(text, "\n")
	first := min(f.root.Line, len(lines)) - 1
	if f.root.Style == yaml.FlowStyle {
		lines[first] = strings.Replace(lines[first], "{", "{"+setting+", ", 1)
	} else {
		lines[first] = fmt.Sprintf("%*s%s%s%s", f.root.Column-1, "", setting, lineEnd, lines[first])
	}
	return strings.Join(lines, "")
}
