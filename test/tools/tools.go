// Package tools finds the real programs that the tests run, and installs those that are missing into the user's cache.
package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/mod/semver"
)

// ErrUnavailable says that a program is neither installed nor installable on this machine.
var ErrUnavailable = errors.New("no recent one is on PATH, and this machine cannot install it")

// A Tool is a program that conda-forge, Debian, npm or a Go module has.
type Tool struct {
	Command, Package string
	// Version is the one to install from conda-forge, and Oldest the first that will do from PATH.
	Version, Oldest string
	// DebianPath, if set, is the program's place in Debian's package.
	DebianPath string
	// Script, if set, is what Node runs once the project in npm/PACKAGE is installed.
	Script string
	// GoPackage, if set, is built at the version that this module pins.
	GoPackage string
}

// The programs that the tests need, apart from the Pulumi CLI.
var (
	Postgres = Tool{Command: "postgres", Package: "postgresql", Version: "18.6", Oldest: "14"}
	// 1.11 shows its own lock in place of the holder's
	Terraform  = Tool{Command: "terraform", Package: "terraform", Version: "1.15.5", Oldest: "1.15"}
	Tofu       = Tool{Command: "tofu", Package: "opentofu", Version: "1.11.5", Oldest: "1.10"}
	Terragrunt = Tool{Command: "terragrunt", Package: "terragrunt", Version: "1.0.6", Oldest: "0.79"}
	MinIO      = Tool{Command: "minio", Package: "minio-server", Version: "2025.01.20.14.49.07"}
	Vault      = Tool{Command: "vault", Package: "vault", Version: "2.0.1", Oldest: "1.14"}
	Moto       = Tool{Command: "moto_server", Package: "moto", Version: "5.1.22"}
	PgBouncer  = Tool{Command: "pgbouncer", Package: "pgbouncer", Version: "deb", DebianPath: "usr/sbin/pgbouncer"}
	Promtool   = Tool{Command: "promtool", Package: "prometheus", Version: "deb", DebianPath: "usr/bin/promtool"}
	Chromium   = Tool{Command: "chromium", Package: "chromium", Version: "deb", DebianPath: "usr/lib/chromium/chromium"}
	Node       = Tool{Command: "node", Package: "nodejs", Version: "22.22.3", Oldest: "22.0"}
	Azurite    = Tool{Command: "azurite-blob", Package: "azurite", Version: "3.37.0", Script: "node_modules/azurite/dist/src/blob/main.js"}
	OIDC       = Tool{Command: "oidc-provider", Package: "oidc-provider", Version: "9.16.1", Script: "main.mjs"}
	FakeGCS    = Tool{Command: "fake-gcs-server", Package: "fake-gcs-server", Version: "1.56.1", GoPackage: "github.com/fsouza/fake-gcs-server"}

	All = []Tool{
		Chromium, Postgres, Terraform, Tofu, Terragrunt, MinIO, Vault, Moto, PgBouncer, Promtool, AWSProvider, RandomProvider,
		Azurite, OIDC, FakeGCS,
	}
)

// The programs that only `make ship` needs.
var (
	Buildah       = Tool{Command: "buildah", Package: "buildah", Version: "1.43.0", Oldest: "1.28"}
	Compose       = Tool{Command: "docker-compose", Package: "docker-compose", Version: "5.5.1", Oldest: "2.20"}
	Etcd          = Tool{Command: "etcd", Package: "etcd", Version: "3.4.16", Oldest: "3.4"}
	KubeAPIServer = Tool{Command: "kube-apiserver", Package: "kubernetes-server", Version: "1.34.3", Oldest: "1.30"}
	Kubectl       = Tool{Command: "kubectl", Package: "kubernetes-client", Version: "1.34.3", Oldest: "1.30"}
)

// These are read at once, because some tests empty the environment.
var (
	cache, errNoCache = os.UserCacheDir()
	inCI              = os.Getenv("CI") == "true"
)

var installing sync.Mutex

// Path returns the program on PATH, or else a copy in the cache.
func (t Tool) Path(ctx context.Context) (string, error) {
	installing.Lock()
	defer installing.Unlock()
	return t.find(ctx)
}

func (t Tool) find(ctx context.Context) (string, error) {
	if path, err := exec.LookPath(t.Command); err == nil && t.isRecent(ctx, path) {
		return filepath.EvalSymlinks(path)
	}
	prefix, err := cacheFolder(t.Package + "-" + t.Version)
	if err != nil {
		return "", err
	}
	// The mark tells a finished install from an interrupted one.
	path, mark := filepath.Join(prefix, "bin", t.Command), filepath.Join(prefix, ".installed")
	if exists(mark) {
		return path, nil
	}
	fmt.Fprintf(os.Stderr, "installing %s (%s)\n", t.Package, t.Version)
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	if err := t.install(ctx, prefix); err != nil {
		return "", err
	}
	return path, os.WriteFile(mark, nil, 0o600)
}

func (t Tool) install(ctx context.Context, prefix string) error {
	switch {
	case t.DebianPath != "":
		return t.installFromDebian(ctx, prefix)
	case t.Script != "":
		return t.installFromNPM(ctx, prefix)
	case t.GoPackage != "":
		_, err := Output(ctx, "", "go", "build", "-ldflags=-w", "-o", filepath.Join(prefix, "bin", t.Command), t.GoPackage)
		return err
	default:
		return t.installFromConda(ctx, prefix)
	}
}

func (t Tool) installFromConda(ctx context.Context, prefix string) error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return fmt.Errorf("%s: %w", t.Package, ErrUnavailable)
	}
	_, err := Output(ctx, "", "micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge",
		t.Package+"="+t.Version)
	return err
}

var versionNumber = regexp.MustCompile(`\d+\.\d+`)

func (t Tool) isRecent(ctx context.Context, path string) bool {
	if t.Oldest == "" {
		return true
	}
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env = []string{"CHECKPOINT_DISABLE=1"}
	output, err := cmd.Output()
	return err == nil && semver.Compare("v"+string(versionNumber.Find(output)), "v"+t.Oldest) >= 0
}

// Output runs a command in dir and returns what it printed.
func Output(ctx context.Context, dir, command string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, command, args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, output, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}

func cacheFolder(name string) (string, error) {
	return filepath.Join(cache, "statekeep", name), errNoCache
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
