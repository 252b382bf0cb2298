package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// installFromDebian unpacks a tool's package and its libraries into prefix, which needs no root and starts no service.
func (t Tool) installFromDebian(ctx context.Context, prefix string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("%s: %w", t.Command, ErrUnavailable)
	}
	// Lists of its own, because a new machine's are empty and only root may fill them.
	lists := "-oDir::State::Lists=" + filepath.Join(prefix, "lists")
	if err := os.MkdirAll(filepath.Join(prefix, "lists", "partial"), 0o750); err != nil {
		return err
	}
	if _, err := Output(ctx, prefix, "apt-get", lists, "-oDir::Cache="+prefix, "update"); err != nil {
		return err
	}
	if _, err := Output(ctx, prefix, "apt-get", append([]string{lists, "-oDir::Cache=" + prefix, "download", t.Package}, t.Libraries...)...); err != nil {
		return fmt.Errorf("%s: %w: %w", t.Command, ErrUnavailable, err)
	}
	_, err := Output(ctx, prefix, "sh", "-ec", `for deb in *.deb; do dpkg-deb -x "$deb" .; done
		rm -r lists ./*.deb; ln -s usr/sbin bin; ln -s "$(dirname usr/lib/*/libevent-2*.so.7)" libraries`)
	return err
}
