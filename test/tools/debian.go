package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// launcher runs an unpacked program with the libraries, and any fonts, that were unpacked beside it.
const launcher = `#!/bin/sh
root=${0%%/bin/*}
for folder in "$root"/usr/lib/*-linux-* "$root"/usr/lib/*-linux-*/pulseaudio "$root"/lib/*-linux-*; do
	LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
done
[ -d /etc/fonts ] || export FONTCONFIG_SYSROOT="$root"
export LD_LIBRARY_PATH
exec "$root/%s" "$@"
`

// installFromDebian unpacks a tool's package, and those that it needs and this machine lacks, into prefix. That needs
// no root and starts no service.
func (t Tool) installFromDebian(ctx context.Context, prefix string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("%s: %w", t.Command, ErrUnavailable)
	}
	for _, folder := range []string{"bin", "apt/lists/partial", "apt/archives/partial"} {
		if err := os.MkdirAll(filepath.Join(prefix, folder), 0o750); err != nil {
			return err
		}
	}
	// Lists of its own, because a new machine's are empty and only root may fill them.
	apt := func(args ...string) error {
		own := filepath.Join(prefix, "apt")
		_, err := Output(ctx, prefix, "apt-get",
			append([]string{"-oDir::State::Lists=" + own + "/lists", "-oDir::Cache=" + own,
				"-oDir::Cache::Archives=" + own + "/archives", "-oDebug::NoLocking=true"}, args...)...)
		return err
	}
	if err := apt("update"); err != nil {
		return err
	}
	if err := apt("install", "--download-only", "--reinstall", "--no-install-recommends", "--yes",
		t.Package); err != nil {
		return fmt.Errorf("%s: %w: %w", t.Command, ErrUnavailable, err)
	}
	if _, err := Output(ctx, prefix, "sh", "-ec",
		`for deb in apt/archives/*.deb; do dpkg-deb -x "$deb" .; done; rm -r apt`); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(prefix, "bin", t.Command), fmt.Appendf(nil, launcher, t.DebianPath), 0o700) //nolint:gosec // a program
}
