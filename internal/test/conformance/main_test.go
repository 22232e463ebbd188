//go:build conformance

// Package conformance drives real outside tools against the simulator and the real function binaries.
package conformance

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/cutover/cutover/internal/test/harness"
)

func TestMain(m *testing.M) {
	harness.WatchIAM = asked.note
	harness.Main(m, asked.judge)
}

// settings gives the checks more time than usual, because these tests load the machine.
var settings = harness.Settings

type result struct {
	stdout, stderr string
	code           int
}

// command prepares a tool, with the simulator as the only AWS that it knows.
func command(r *harness.Harness, folder string, env []string, tool string, args ...string) *exec.Cmd {
	c := exec.CommandContext(r.T.Context(), tool, args...)
	c.Dir = folder
	c.Env = append(append(r.Env(), "PATH="+os.Getenv("PATH"), "HOME="+folder), env...)
	return c
}

// start starts a tool. Its result arrives when it ends.
func start(r *harness.Harness, folder string, env []string, tool string, args ...string) <-chan result {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	c := command(r, folder, env, tool, args...)
	c.Stdout, c.Stderr = &stdout, &stderr
	if err := c.Start(); err != nil {
		r.T.Fatalf("run %s (make conformance installs it): %v", tool, err)
	}
	ended := make(chan result, 1)
	go func() {
		_ = c.Wait() // the exit code tells
		ended <- result{stdout.String(), stderr.String(), c.ProcessState.ExitCode()}
	}()
	return ended
}

func run(r *harness.Harness, folder string, env []string, tool string, args ...string) result {
	r.T.Helper()
	return <-start(r, folder, env, tool, args...)
}
