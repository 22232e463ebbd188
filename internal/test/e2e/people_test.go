package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/cli"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
)

// rigClock sleeps by moving the simulator on.
type rigClock struct {
	clock.System
	rig *harness.Harness
}

func (c rigClock) Sleep(_ context.Context, d time.Duration) error { c.rig.Advance(d); return nil }

// commandLine returns a way to run the command under one of the policies for people, and get its output.
func commandLine(r *harness.Harness, settings string) func(who string, want int, line string) string {
	t := r.T
	path := filepath.Join(t.TempDir(), "cutover.yaml")
	r.Must(os.WriteFile(path, []byte(settings), 0o600))
	for _, variable := range append(r.Env(), "AWS_PROFILE=", "CUTOVER_CONFIG="+path) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return func(who string, want int, line string) string {
		t.Helper()
		r.Grant(who, who)
		t.Setenv("AWS_ACCESS_KEY_ID", who)
		var out strings.Builder
		if code := cli.Run(t.Context(), strings.Fields(line), cli.Host{Stdout: &out, Stderr: &out, Clock: rigClock{rig: r}}); code != want {
			t.Errorf("%s: cutover %s exited with %d, want %d:\n%s", who, line, code, want, &out)
		}
		return out.String()
	}
}

// It can't run in parallel, as the command reads the process's environment.
func TestThePoliciesForPeopleAreEnoughForTheCommand(t *testing.T) {
	r := harness.New(t, fakeaws.Options{})
	api := install(r, fixtures.Spec{}, harness.Settings)
	run := commandLine(r, harness.Settings)

	api.Push("v2")
	for _, line := range []string{"status api", "wait api --image latest", "status", "history api", "show api", "why api v1", "rollback api --dry-run"} {
		run("Viewer", 0, line)
	}
	r.ExpectDenied("lambda:InvokeFunction")
	run("Viewer", 3, "rollback api")
	run("Operator", 0, "unlock api")
	run("Operator", 0, "rollback api --wait")
	r.AdvanceUntilIdle()
	api.IsLive("v1", api.A)

	// The table is left behind, and must not pass for an installation.
	r.Uninstall()
	t.Setenv("AWS_ACCESS_KEY_ID", "user")
	var out strings.Builder
	if code := cli.Run(t.Context(), []string{"status"}, cli.Host{Stdout: &out, Stderr: &out, Clock: clock.System{}}); code != 2 || !strings.Contains(out.String(), "no stack") {
		t.Errorf("after the stack was removed, status exited with %d: %s", code, &out)
	}
}
