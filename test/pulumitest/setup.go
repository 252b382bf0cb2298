// Package pulumitest drives the real Pulumi CLI against a server and a fake cloud.
package pulumitest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/test/tools"
)

var (
	// bin is on PATH, and holds the CLI, the plugins and the server.
	bin string
	// Statekeep is the path of the server's binary.
	Statekeep string
)

// Main is the TestMain of a package that uses this one.
func Main(m *testing.M) {
	var err error
	bin, err = os.MkdirTemp("", "statekeep-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if err := gatherPrograms(context.Background()); err != nil {
		panic(fmt.Sprint("preparing the programs: ", err))
	}
	if err := isolate(); err != nil {
		panic(err)
	}
	m.Run()
}

func gatherPrograms(ctx context.Context) error {
	cli, err := tools.Pulumi(ctx)
	if err != nil {
		return err
	}
	plugin, err := tools.Plugin(ctx, bin)
	if err != nil {
		return err
	}
	Statekeep, err = tools.Statekeep(ctx, filepath.Join(bin, "built"))
	if err != nil {
		return err
	}
	for name, target := range map[string]string{
		"pulumi": cli, "statekeep": Statekeep, "pulumi-language-fake": plugin, "pulumi-resource-fake": plugin,
	} {
		if err := os.Symlink(target, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return nil
}

// isolate empties this process's environment, because the Automation API hands all of it to the CLI.
func isolate() error {
	kept := []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	for _, setting := range os.Environ() {
		if strings.HasPrefix(setting, "TMPDIR=") || strings.HasPrefix(setting, "STATEKEEP_TEST_") {
			kept = append(kept, setting)
		}
	}
	os.Clearenv()
	return storetest.Setenv(append(kept, storetest.CloudEnvironment...))
}
