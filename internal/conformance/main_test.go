//go:build conformance

// Package conformance drives real outside tools against the simulator and the real function binaries.
package conformance

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/cutover/cutover/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type result struct {
	stdout, stderr string
	code           int
}

// run starts a tool with the simulator as the only AWS that it knows.
func run(r *rig.Rig, folder string, env []string, tool string, args ...string) result {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(r.T.Context(), tool, args...)
	command.Dir, command.Stdout, command.Stderr = folder, &stdout, &stderr
	command.Env = append(append(r.Env(), "PATH="+os.Getenv("PATH"), "HOME="+folder), env...)
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		r.T.Fatalf("run %s (make conformance installs it): %v", tool, err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}
