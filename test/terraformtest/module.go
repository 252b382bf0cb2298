// Package terraformtest drives the real Terraform and OpenTofu against a server.
package terraformtest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

// A Module is a folder of configuration. Running it runs Terraform or OpenTofu there, with [servertest.Token].
type Module struct{ binarytest.Program }

// New returns an empty module.
func New(t testing.TB, tool tools.Tool) *Module {
	t.Helper()
	return &Module{binarytest.Program{T: t, Path: tool.Require(t), Dir: t.TempDir(), Env: []string{
		"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "USER=tester", "CHECKPOINT_DISABLE=1",
		"AWS_EC2_METADATA_DISABLED=true",
		"TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "TF_HTTP_PASSWORD=" + servertest.Token,
		"TF_HTTP_RETRY_MAX=0",
	}}}
}

// Write writes a file in the module's folder.
func (m *Module) Write(file, content string) {
	m.T.Helper()
	require.NoError(m.T, os.WriteFile(filepath.Join(m.Dir, file), []byte(content), 0o600))
}

// UseBackend writes the backend block, with more settings in it.
func (m *Module) UseBackend(state, lock, more string) {
	m.Write("backend.tf", fmt.Sprintf(`terraform {
  backend "http" {
    address        = %q
    lock_address   = %q
    unlock_address = %[2]q
    username       = "admin"
    %s
  }
}`, state, lock, more))
}
