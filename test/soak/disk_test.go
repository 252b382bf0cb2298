package soak_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

// withOwnMounts runs the test again as a process that may mount, and reports whether this is that process.
func withOwnMounts(t *testing.T) (binary string, inside bool) {
	t.Helper()
	const variable = "STATEKEEP_TEST_BINARY_IN_NAMESPACE"
	if binary := os.Getenv(variable); binary != "" {
		return binary, true
	}
	t.Parallel()
	if _, err := tools.Output(t.Context(), "", "unshare", "-Urm", "true"); err != nil && !tools.InCI() {
		t.Skip("this takes Linux with user namespaces: ", err)
	}
	again := exec.CommandContext(t.Context(), "unshare", "-Urm", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"="+tools.RequireStatekeep(t))
	output, err := again.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS")
	return "", false
}

// A disk is a small file system in memory.
type disk struct {
	t    *testing.T
	path string
}

func newDisk(t *testing.T) disk {
	t.Helper()
	d := disk{t, t.TempDir()}
	d.mount("-t", "tmpfs", "-o", "size=16m", "disk")
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(d.path, 0)) })
	return d
}

func (d disk) mount(args ...string) {
	d.t.Helper()
	_, err := tools.Output(d.t.Context(), "", "mount", append(args, d.path)...)
	require.NoError(d.t, err)
}

// fill leaves only so many bytes free.
func (d disk) fill(spare int64) (empty func()) {
	d.t.Helper()
	ballast := filepath.Join(d.path, "ballast")
	require.ErrorIs(d.t, os.WriteFile(ballast, make([]byte, 17<<20), 0o600), syscall.ENOSPC)
	info, err := os.Stat(ballast)
	require.NoError(d.t, err)
	require.NoError(d.t, os.Truncate(ballast, info.Size()-spare))
	return func() { require.NoError(d.t, os.Remove(ballast)) }
}

// A writer writes to a Terraform stack, and knows what that must then hold.
type writer struct {
	t      *testing.T
	server servertest.Client
	count  int
	// acknowledged must all be kept. The current state is the last of them, or one that failed since.
	acknowledged, possible []string
}

const diskStack = "organization/soak/disk"

func (l *writer) write() servertest.Response {
	l.t.Helper()
	l.count++
	mark := fmt.Sprint("write-", l.count)
	response := l.server.WithPassword(servertest.Token).Post("/tf/"+diskStack, terraformState(mark))
	if response.Status == http.StatusOK {
		l.acknowledged, l.possible = append(l.acknowledged, mark), nil
	} else {
		response.Is(http.StatusServiceUnavailable)
	}
	l.possible = append(l.possible, mark)
	if read := l.server.WithPassword(servertest.Token).
		Get("/tf/" + diskStack); read.Status != http.StatusServiceUnavailable {
		require.Contains(l.t, l.possible, contentIn(read.Is(http.StatusOK).Body))
	}
	return response
}

func (l *writer) requireAllKept(binary string, location store.Location) {
	l.t.Helper()
	l.write().Is(http.StatusOK)
	versions := ";" + versionsOf(l.server, &stack{name: "disk"})
	for _, mark := range l.acknowledged {
		require.Contains(l.t, versions, ";"+mark+";")
	}
	(&binarytest.Program{T: l.t, Path: binary, Env: binarytest.Settings(location)}).Run("verify")
}

func TestAFullDiskLosesNothing(t *testing.T) {
	binary, inside := withOwnMounts(t)
	if !inside {
		return
	}
	d := newDisk(t)
	location := store.Location{Data: filepath.Join(d.path, "data")}
	server := binarytest.NewServer(t, binary, location)
	writes := &writer{t: t, server: servertest.NewClient(t, server.URL)}
	writes.write().Is(http.StatusOK)
	// The disk runs out at one block after another: in the upload, the commit, the record.
	for spare := int64(0); spare < 160<<10; spare += 4 << 10 {
		empty := d.fill(spare)
		failure := writes.write()
		for failure.Status == http.StatusOK {
			failure = writes.write()
		}
		failure.Fails(http.StatusServiceUnavailable, "full")
		if spare%(32<<10) == 0 {
			server.Kill()
			empty()
			server.Start()
		} else {
			empty()
		}
		writes.write().Is(http.StatusOK)
	}
	writes.requireAllKept(binary, location)
}

func TestAFullDiskLosesNothingOfAnUpdate(t *testing.T) {
	binary, inside := withOwnMounts(t)
	if !inside {
		return
	}
	d := newDisk(t)
	location := store.Location{Data: filepath.Join(d.path, "data")}
	pulumi, s := servertest.NewClient(t, binarytest.NewServer(t, binary, location).URL),
		&stack{name: "disk", pulumi: true}
	pulumi.Post("/api/stacks/organization/soak", `{"stackName":"disk"}`).Is(http.StatusOK)
	var acknowledged []string
	failedFolds := 0
	for spare := int64(0); spare < 160<<10; spare += 16 << 10 {
		begun := servertest.Decode[struct{ UpdateID, Token string }](pulumi.Post(s.address()+"/begin-update",
			`{"updateKind":"update","journalVersion":2}`))
		path, lease := s.address()+"/update/"+begun.UpdateID, pulumi.With("Authorization", "update-token "+begun.Token)
		empty := d.fill(spare)
		for sequence := 1; ; sequence++ {
			mark := fmt.Sprint(spare, ".", sequence)
			if saved := lease.Do(http.MethodPatch, path+"/journalentries",
				journalOf(mark, sequence)); saved.Status != http.StatusNoContent {
				saved.Fails(http.StatusServiceUnavailable, "full")
				break
			}
			acknowledged = append(acknowledged, mark)
		}
		empty()
		empty = d.fill(spare / 2) // for the fold to get a part of the way
		ended := lease.Post(path+"/complete", `{"status":"failed"}`)
		if empty(); ended.Status != http.StatusNoContent {
			ended.Fails(http.StatusServiceUnavailable, "full")
			if closed := lease.Post(path+"/renew_lease", `{}`).Status == http.StatusForbidden; closed {
				failedFolds++
			}
		}
		lease.Post(path+"/complete", `{"status":"failed"}`).Is(http.StatusNoContent)
		require.Subset(t, strings.Fields(contentIn(pulumi.Get(s.address()+"/export").Is(http.StatusOK).Body)),
			acknowledged)
	}
	require.NotEmpty(t, acknowledged)
	require.Positive(t, failedFolds)
	(&binarytest.Program{T: t, Path: binary, Env: binarytest.Settings(location)}).Run("verify")
}

func TestAReadOnlyDiskLosesNothing(t *testing.T) {
	binary, inside := withOwnMounts(t)
	if !inside {
		return
	}
	data, blobs := newDisk(t), newDisk(t)
	location := store.Location{Data: data.path, Blobs: "file://" + blobs.path}
	server := binarytest.NewServer(t, binary, location)
	writes := &writer{t: t, server: servertest.NewClient(t, server.URL)}
	writes.write().Is(http.StatusOK)

	blobs.mount("-o", "remount,ro")
	writes.write().Fails(http.StatusServiceUnavailable, "read-only")
	require.Equal(t, "write-1",
		contentIn(writes.server.WithPassword(servertest.Token).Get("/tf/"+diskStack).Is(http.StatusOK).Body))
	blobs.mount("-o", "remount,rw")
	writes.write().Is(http.StatusOK)

	// A disk with open files cannot be made read-only, so the catalog's is between two starts.
	server.Kill()
	data.mount("-o", "remount,ro")
	refused := binarytest.Program{T: t, Path: binary, Env: binarytest.Settings(location)}
	require.Contains(t, refused.Fail("serve", "--listen", "127.0.0.1:0"), "read-only")
	data.mount("-o", "remount,rw")
	server.Start()
	writes.requireAllKept(binary, location)
}
