package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// Process is a child that does not outlive the test binary.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	exitErr error
}

// Spawn starts a program in the background, and kills it when the test ends.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := spawn(cmd, filepath.Join(t.TempDir(), "output.log"), syscall.SIGKILL)
	check(t, err)
	t.Cleanup(func() { _ = p.End(syscall.SIGKILL) })
	return p
}

func spawn(cmd *exec.Cmd, logPath string, whenOrphaned syscall.Signal) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr, whenOrphaned)

	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		p.exitErr = cmd.Start()
		started <- p.exitErr
		if cmd.Process != nil {
			p.exitErr = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Await calls ready until it succeeds. It gives up when the process exits, or after some minutes.
func (p *Process) Await(ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended early (%s):\n%s", p.cmd.Path, p.cmd.ProcessState, p.Output())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready after %s: %w\n%s", p.cmd.Path, startTimeout, err, p.Output())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Signal sends a signal, and does not wait.
func (p *Process) Signal(signal syscall.Signal) error { return p.cmd.Process.Signal(signal) }

// End sends a signal and waits for the process. The error is nil where it exits with status 0.
func (p *Process) End(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal) // fails only where the process is gone already
	<-p.exited
	return p.exitErr
}

// Output is what the process has written so far, to both streams.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(output)
}
