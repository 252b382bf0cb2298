// Package binarytest runs programs in tests: the real clients, and the statekeep binary as a process of its own.
package binarytest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Program is a client with its folder and its whole environment. Nothing is inherited, so that it finds no real
// credentials and no reason to leave loopback.
type Program struct {
	T     testing.TB
	Path  string
	Dir   string
	Env   []string
	Stdin string
}

// Run runs the program, which must succeed, and returns its standard output.
func (p *Program) Run(args ...string) string {
	p.T.Helper()
	return p.Start(args...).Succeeds()
}

// Fail runs the program, which must fail, and returns all that it printed.
func (p *Program) Fail(args ...string) string {
	p.T.Helper()
	return p.Start(args...).Fails()
}

// A Process is a running program. It is killed, with its children, when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
	err            error
}

// Start starts the program.
func (p *Program) Start(args ...string) *Process {
	p.T.Helper()
	process := p.prepare(args)
	process.start()
	return process
}

func (p *Program) prepare(args []string) *Process {
	process := &Process{t: p.T, cmd: exec.CommandContext(p.T.Context(), p.Path, args...), ended: make(chan struct{})}
	cmd := process.cmd
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, append([]string{}, p.Env...), &process.stdout, &process.stderr
	cmd.Stdin = strings.NewReader(p.Stdin)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return process
}

func (p *Process) start() {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Start())
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	p.t.Cleanup(func() { <-p.ended })
}

// Await waits for an event, and fails the test if the process ends first.
func (p *Process) Await(event <-chan struct{}) {
	p.t.Helper()
	select {
	case <-event:
	case <-p.ended:
		p.failEarlyEnd()
	}
}

func (p *Process) failEarlyEnd() {
	p.t.Helper()
	require.FailNow(p.t, "the process ended early", "%s: %v\n%s", p.cmd, p.err, p.output())
}

// Wait returns once the process has ended, with an error unless its exit status was 0. Any goroutine may call it.
func (p *Process) Wait() error {
	if <-p.ended; p.err != nil {
		return fmt.Errorf("%w\n%s", p.err, p.output())
	}
	return nil
}

// Succeeds waits for exit status 0, and returns the standard output.
func (p *Process) Succeeds() string {
	p.t.Helper()
	<-p.ended
	require.NoError(p.t, p.err, "%s\n%s", p.cmd, p.output())
	return p.stdout.String()
}

// Fails waits for another exit status, and returns all that was printed.
func (p *Process) Fails() string {
	p.t.Helper()
	<-p.ended
	require.Error(p.t, p.err, "%s\n%s", p.cmd, p.output())
	return p.output()
}

// Kill is kill -9 of the process and its group.
func (p *Process) Kill() {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Cancel())
	<-p.ended
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// PeakMemory returns the most memory that the running process has had resident, in bytes. It needs Linux.
func (p *Process) PeakMemory() int64 {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	require.NoError(p.t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(line, &kibibytes)
	require.NoError(p.t, err)
	return kibibytes << 10
}

// CPUTime returns the processor time that the process used, once it has ended.
func (p *Process) CPUTime() time.Duration {
	<-p.ended
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// Stdout returns the standard output, once the process has ended.
func (p *Process) Stdout() string {
	<-p.ended
	return p.stdout.String()
}

// Stderr returns the standard error, once the process has ended.
func (p *Process) Stderr() string {
	<-p.ended
	return p.stderr.String()
}

func (p *Process) output() string { return p.stdout.String() + p.stderr.String() }
