// Package layout_test holds the product's source to docs/internals/architecture.md.
package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/statekeep/statekeep/"

var repository = os.DirFS("../..")

// A file is one of the product's Go files.
type file struct {
	// folder is the path of the file's package within the module.
	folder string
	syntax *ast.File
}

// productFiles leaves out tests, and the packages that only tests import.
func productFiles(t *testing.T) []file {
	t.Helper()
	var files []file
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && !isProductFolder(name):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		if err != nil {
			return err
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, text, 0)
		files = append(files, file{folder: path.Dir(name), syntax: syntax})
		return err
	})
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

func isProductFolder(name string) bool {
	_, err := fs.Stat(repository, path.Join(name, "go.mod"))
	isOtherModule := err == nil
	base := path.Base(name)
	return !isOtherModule && !strings.HasSuffix(base, "test") && base != "testdata" && !strings.HasPrefix(base, ".")
}

// imports returns the folders of the module's own packages that the file imports.
func (f file) imports() []string {
	var folders []string
	for _, spec := range f.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if folder, isOurs := strings.CutPrefix(imported, module); isOurs {
			folders = append(folders, folder)
		}
	}
	return folders
}

// selectors returns each expression of the form x.name within node.
func selectors(node ast.Node, name string) []*ast.SelectorExpr {
	var found []*ast.SelectorExpr
	for n := range ast.Preorder(node) {
		if selector, is := n.(*ast.SelectorExpr); is && selector.Sel.Name == name {
			found = append(found, selector)
		}
	}
	return found
}
