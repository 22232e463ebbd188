package cli_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// simulator is a running cutover sim process.
type simulator struct {
	*exec.Cmd
	stdout      strings.Builder
	stderr      *bufio.Scanner
	stderrLines []string
	// tempDir is the process's TMPDIR.
	tempDir string
}

// TestSim runs the scripts for cutover sim. They use the account of the process that they start, not their own.
//
//	example NAME            copies that example's config to cutover.yaml
//	simulate ARGS...        starts cutover sim, and waits for the end of its guide
//	source FILE             takes the environment that a shell has after reading the file
//	told REGEXP             waits until its stderr has had a matching line
//	get SERVICE PATH        requests a path at the URL in the guide, and gives the status and body as stdout
//	end interrupt|hangup    signals it, expects exit 0 and no file left, and gives its output as stdout and stderr
func TestSim(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	var running simulators
	runScripts(t, "sim", map[string]verb{
		"example": func(w *world, args []string) {
			w.Check(os.WriteFile(w.MkAbs("cutover.yaml"), []byte(w.ReadFile(filepath.Join(examples, args[0], "cutover.yaml"))), 0o600))
		},
		"simulate": func(w *world, args []string) {
			s := startSimulator(w, args)
			running.Store(w, s)
			// Kill the simulator before the test's deadline. If an awaited line never comes, its script then fails with
			// a log, instead of the whole run failing with a stack dump.
			if deadline, ok := t.Deadline(); ok {
				giveUp := time.AfterFunc(time.Until(deadline)*3/4, func() { _ = s.Process.Kill() })
				w.Defer(func() { giveUp.Stop() })
			}
			s.await(w, "Ctrl-C ends it all")
		},
		"source": sourceEnvironment,
		"told":   func(w *world, args []string) { running.of(w).await(w, args[0]) },
		"get": func(w *world, args []string) {
			response, err := http.Get(strings.Fields(running.of(w).await(w, "^"+args[0]+" +http://"))[1] + args[1])
			w.Check(err)
			defer func() { _ = response.Body.Close() }()
			_, err = io.Copy(w.Stdout(), io.MultiReader(strings.NewReader(response.Status+"\n"), response.Body))
			w.Check(err)
		},
		"end": func(w *world, args []string) {
			running.of(w).end(w, map[string]os.Signal{"interrupt": os.Interrupt, "hangup": syscall.SIGHUP}[args[0]])
		},
	})
}

// simulators holds each script's simulator.
type simulators struct{ sync.Map }

func (m *simulators) of(w *world) *simulator {
	s, _ := m.Load(w)
	return s.(*simulator)
}

func startSimulator(w *world, args []string) *simulator {
	w.Check(w.Exec("sh", "-c", "command -v cutover"))
	s := &simulator{Cmd: exec.Command(strings.TrimSpace(w.ReadFile("stdout")), append([]string{"sim"}, args...)...), tempDir: w.MkAbs("temporary")}
	w.Check(os.MkdirAll(s.tempDir, 0o700))
	s.Dir, s.Stdout = w.MkAbs("."), &s.stdout
	s.Env = []string{"TMPDIR=" + s.tempDir, "GORACE=atexit_sleep_ms=0"}
	if config := w.Getenv("CUTOVER_CONFIG"); config != "" {
		s.Env = append(s.Env, "CUTOVER_CONFIG="+config)
	}
	stderr, err := s.StderrPipe()
	w.Check(err)
	w.Check(s.Start())
	w.Defer(func() { _, _ = s.Process.Kill(), s.Wait() })
	s.stderr = bufio.NewScanner(stderr)
	return s
}

func (s *simulator) await(w *world, pattern string) string {
	wanted, err := regexp.Compile(pattern)
	w.Check(err)
	for {
		if i := slices.IndexFunc(s.stderrLines, wanted.MatchString); i >= 0 {
			return s.stderrLines[i]
		}
		if !s.stderr.Scan() {
			w.Fatalf("cutover sim ended without saying %q", pattern)
		}
		s.stderrLines = append(s.stderrLines, s.stderr.Text())
		w.Logf("%s", s.stderr.Text())
	}
}

func (s *simulator) end(w *world, signal os.Signal) {
	w.Check(s.Process.Signal(signal))
	for s.stderr.Scan() {
		s.stderrLines = append(s.stderrLines, s.stderr.Text())
	}
	w.Check(s.Wait())
	if left, err := os.ReadDir(s.tempDir); err != nil || len(left) > 0 {
		w.Fatalf("it left %v (%v)", left, err)
	}
	_, _ = io.WriteString(w.Stdout(), s.stdout.String())
	_, _ = io.WriteString(w.Stderr(), strings.Join(s.stderrLines, "\n")+"\n")
}

func sourceEnvironment(w *world, args []string) {
	w.Check(w.Exec("sh", "-c", `. "$0" && env`, w.MkAbs(args[0])))
	for line := range strings.Lines(w.ReadFile("stdout")) {
		if name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "CUTOVER_") {
			w.Setenv(name, value)
		}
	}
}
