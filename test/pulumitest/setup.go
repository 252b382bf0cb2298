// Package pulumitest drives the real Pulumi CLI against a server and a fake cloud.
package pulumitest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/test/tools"
)

var (
	// bin holds the CLI and the plugins.
	bin string
	// Statekeep is the path of the server's binary.
	Statekeep string
)

// Main is the TestMain of a package that uses this one. env is set for its tests.
func Main(m *testing.M, env ...string) {
	var err error
	if bin, err = os.MkdirTemp("", "statekeep-bin-"); err == nil {
		defer os.RemoveAll(bin)
		err = build(context.Background())
	}
	if err == nil {
		err = isolate(env)
	}
	if err != nil {
		panic(fmt.Sprint("preparing the programs: ", err))
	}
	m.Run()
}

func build(ctx context.Context) error {
	cli, err := tools.Pulumi(ctx)
	if err != nil {
		return err
	}
	if Statekeep, err = tools.Statekeep(ctx, bin); err != nil {
		return err
	}
	language := filepath.Join(bin, "pulumi-language-fake")
	if _, err := tools.Output(ctx, "", "go", "build", "-o", language, "github.com/statekeep/statekeep/test/cmd/plugin"); err != nil {
		return err
	}
	return errors.Join(os.Symlink(cli, filepath.Join(bin, "pulumi")), os.Link(language, filepath.Join(bin, "pulumi-resource-fake")))
}

// isolate empties this process's environment, because the Automation API hands all of it to the CLI.
func isolate(env []string) error {
	kept := map[string]string{"PATH": bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	for _, name := range []string{"TMPDIR", storetest.PostgresVariable} {
		kept[name] = os.Getenv(name)
	}
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		kept[name] = value
	}
	os.Clearenv()
	for name, value := range kept {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}
