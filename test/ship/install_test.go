package ship_test

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestGoInstallOfTheLastCommit(t *testing.T) {
	const module = "github.com/statekeep/statekeep"
	commit, bin := strings.TrimSpace(shell(t, "git rev-parse HEAD")), t.TempDir()
	shell(t, "cd $GOBIN; go install "+module+"/cmd/statekeep@"+commit, "GOBIN="+bin, "GOPRIVATE="+module,
		"GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+checkout+".insteadOf",
		"GIT_CONFIG_VALUE_0=https://"+module)
	require.Regexp(t, `^statekeep v\S+`, tryOut(t, filepath.Join(bin, "statekeep")))
}

// unpackedArchive returns the folder of the archive for this machine.
func unpackedArchive(t *testing.T) string {
	t.Helper()
	dist := t.TempDir()
	shell(t, "make dist PLATFORMS=linux/"+runtime.GOARCH+"; cd $DIST; sha256sum -c SHA256SUMS; tar -xzf *.tar.gz",
		"DIST="+dist, "VERSION=v9.9.9")
	return filepath.Join(dist, "statekeep-v9.9.9-linux-"+runtime.GOARCH)
}

func TestTheArchive(t *testing.T) {
	folder := unpackedArchive(t)
	require.Contains(t, tryOut(t, filepath.Join(folder, "statekeep")), "statekeep v9.9.9,")
	require.Contains(t, read(t, folder, "THIRD-PARTY-LICENSES"), "github.com/jackc/pgx")
	for _, file := range []string{"CHANGELOG.md", "deploy/systemd/statekeep.service", "deploy/systemd/statekeep.socket"} {
		require.FileExists(t, filepath.Join(folder, file))
	}

	binary, err := elf.Open(filepath.Join(folder, "statekeep"))
	require.NoError(t, err)
	defer binary.Close()
	require.Nil(t, binary.Section(".interp"), "it is static")
}

// The first stage needs a base image, so a folder with what it makes stands in for it.
func TestTheImagesFinalStage(t *testing.T) {
	context, storage, address := t.TempDir(), t.TempDir(), servertest.FreeAddress(t)
	_, final, _ := strings.Cut(read(t, checkout, "Dockerfile"), "FROM scratch\n")
	write(t, filepath.Join(context, "Dockerfile"), "FROM scratch AS build\nCOPY . /\nFROM scratch\n"+final, 0o600)
	shell(t, `cd $TO; mkdir -p out/empty etc/ssl/certs; cp $FROM/statekeep out; `+
		`cp /etc/ssl/certs/ca-certificates.crt etc/ssl/certs`, "TO="+context, "FROM="+unpackedArchive(t))
	write(t, filepath.Join(storage, "policy.json"), `{"default":[{"type":"insecureAcceptAnything"}]}`, 0o600)

	// It wants a network helper, although no container here has a network of its own.
	write(t, filepath.Join(storage, "netavark"), "#!/bin/sh\nexit 1\n", 0o700)

	script := filepath.Join(storage, "buildah")
	write(t, script, "#!/bin/sh\nexec "+tools.Buildah.Require(t)+" --root "+storage+"/root --runroot "+storage+
		`/run --storage-driver vfs "$@"`, 0o700)
	buildah := &binarytest.Program{T: t, Path: script, Env: []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin",
		"BUILDAH_ISOLATION=chroot", "CONTAINERS_HELPER_BINARY_DIR=" + storage}}
	policy := "--signature-policy=" + filepath.Join(storage, "policy.json")
	buildah.Run("build", policy, "--format=docker", "--pull-never", "--tag=localhost/statekeep", context)
	inspect := func(field string) []string {
		return strings.Fields(buildah.Run("inspect", "--type=image",
			"--format={{range .Docker.Config."+field+"}}{{.}} {{end}}", "localhost/statekeep"))
	}
	newContainer := func() string { // its default limits are above those of some machines
		return strings.TrimSpace(buildah.Run("from", policy, "--pull-never", "--ulimit=nproc=4096:4096",
			"--ulimit=nofile=1024:1024", "localhost/statekeep"))
	}
	files := strings.TrimSpace(buildah.Run("mount", newContainer()))
	require.Equal(t, "65532\n65532\n", shell(t, "cd "+files+"/var; stat -c %u lib/statekeep backups/statekeep"),
		"a new volume takes that owner")
	volume := t.TempDir()
	shell(t, "chown 65532:65532 "+volume)
	// Each is a new container, on the same volume.
	run := func(command ...string) []string {
		container := newContainer()
		return append([]string{"run", "--network=host", "--volume=" + volume + ":/var/lib/statekeep",
			"--env=STATEKEEP_LISTEN=" + address, container, "--"}, command...)
	}
	healthCheck := inspect("Healthcheck.Test")[1:]
	require.Contains(t, buildah.Fail(run(healthCheck...)...), "no server answers")

	require.Contains(t, buildah.Fail(run("statekeep", "serve")...), "statekeep init")
	buildah.Run(run("statekeep", "init")...)

	banner := filepath.Join(t.TempDir(), "banner")
	logged := *buildah
	logged.Path = "/bin/sh"
	logged.Start(append([]string{"-c", `exec "$0" "$@" >` + banner, script},
		run(append(inspect("Entrypoint"), inspect("Cmd")...)...)...)...)
	await(t, "http://"+address+"/readyz")
	buildah.Run(run(healthCheck...)...)
	logInAndDeploy(t, "http://"+address, read(t, banner))
	require.Contains(t, buildah.Run(run("statekeep", "drill")...), "PASSED")
	require.Equal(t, "65532\n", shell(t, "stat -c %u "+volume+"/catalog.db"))
}
