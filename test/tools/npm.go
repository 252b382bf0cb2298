package tools

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// projects has a folder for each tool from npm, with the lock file that pins what the tool needs.
//
//go:embed npm
var projects embed.FS

// installFromNPM runs no install script of any package.
func (t Tool) installFromNPM(ctx context.Context, prefix string) error {
	node, err := Node.find(ctx)
	if err != nil {
		return err
	}
	npm, err := exec.LookPath(filepath.Join(filepath.Dir(node), "npm"))
	if err != nil {
		return fmt.Errorf("%s: %w: %w", t.Package, ErrUnavailable, err)
	}
	project, err := fs.Sub(projects, "npm/"+t.Package)
	if err != nil {
		return err
	}
	if err := os.CopyFS(prefix, project); err != nil {
		return err
	}
	_, err = Output(ctx, prefix, node, npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(prefix, "bin"), 0o750); err != nil {
		return err
	}
	launcher := fmt.Appendf(nil, "#!/bin/sh\nexec '%s' '%s' \"$@\"\n", node, filepath.Join(prefix, t.Script))
	return os.WriteFile(filepath.Join(prefix, "bin", t.Command), launcher, 0o700) //nolint:gosec // a program
}
