// Package terraformtest drives the real Terraform and OpenTofu against a server.
package terraformtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

const noRetries = "TF_HTTP_RETRY_MAX=0"

// A Module is a folder of configuration. Running it runs Terraform or OpenTofu there, with [servertest.Token].
type Module struct{ binarytest.Program }

// New returns an empty module.
func New(t testing.TB, tool tools.Tool) *Module {
	t.Helper()
	return &Module{binarytest.Program{T: t, Path: tool.Require(t), Dir: t.TempDir(), Env: []string{
		"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "USER=tester", "CHECKPOINT_DISABLE=1",
		"AWS_EC2_METADATA_DISABLED=true",
		"TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "TF_HTTP_PASSWORD=" + servertest.Token,
		noRetries,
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

// UseAddressAlone writes a backend block with which the program takes no lock.
func (m *Module) UseAddressAlone(state string) {
	m.Write("backend.tf", fmt.Sprintf(`terraform {
  backend "http" {
    address  = %q
    username = "admin"
  }
}`, state))
}

// UseDefaultRetries lets the program retry as it does for users. Most tests would only wait for that.
func (m *Module) UseDefaultRetries() {
	m.Env = slices.DeleteFunc(m.Env, func(setting string) bool { return setting == noRetries })
}

// StartSlowApply returns once an apply holds the lock and is creating a resource, which it does until finish is called.
func (m *Module) StartSlowApply() (apply *binarytest.Process, finish func()) {
	m.T.Helper()
	pipe := filepath.Join(m.T.TempDir(), "pipe")
	require.NoError(m.T, syscall.Mkfifo(pipe, 0o600))
	m.Write("slow.tf", fmt.Sprintf(`resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "cat '%s'" }
}`, pipe))
	apply = m.Start("apply", "-auto-approve")

	var writer *os.File
	var err error
	reading := make(chan struct{})
	go func() {
		writer, err = os.OpenFile(pipe, os.O_WRONLY, 0) // blocks until cat has the other end
		close(reading)
	}()
	apply.Await(reading)
	require.NoError(m.T, err)
	require.NoError(m.T, os.Remove(filepath.Join(m.Dir, "slow.tf")))
	m.T.Cleanup(func() { _ = writer.Close() })
	return apply, func() { require.NoError(m.T, writer.Close()) }
}
