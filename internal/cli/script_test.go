package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cutover/cutover/internal/cli"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// TestMain lets the test binary act as cutover: the scripts run it under that name, and the simulator starts it as each
// Lambda function.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "cutover" || len(os.Args) > 1 && os.Args[1] == "function" {
		cutover()
	}
	os.Exit(m.Run())
}

func cutover() {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Host{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Clock: &virtualClock{url: os.Getenv(clockVariable)}}))
}

const clockVariable = "SCRIPT_CLOCK"

// virtualClock sleeps by advancing the script's simulator. It doesn't need to track the time, which the CLI takes from
// AWS's replies. If CTRL_C_AFTER is set, it interrupts the command once that has slept so long.
type virtualClock struct {
	clock.System
	url   string
	slept time.Duration
}

func (c *virtualClock) Sleep(ctx context.Context, d time.Duration) error {
	if limit, err := time.ParseDuration(os.Getenv("CTRL_C_AFTER")); err == nil && c.slept >= limit {
		if err := syscall.Kill(os.Getpid(), syscall.SIGINT); err != nil {
			return err
		}
		<-ctx.Done()
		return ctx.Err()
	}
	c.slept += d
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/"+d.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// world is the state of one script, including its own simulated AWS account.
type world struct {
	*sandbox.Sandbox
	*testscript.TestScript
	ctx context.Context
	// infra holds each service's resources, by ECS service name.
	infra    map[string]*fixtures.Infrastructure
	refusals []func()
	// later has a channel for the result of each action that is scheduled to happen during the next command.
	later []chan error
}

// verb is a script command.
type verb func(w *world, args []string)

type worldKey struct{}

// runScripts runs each script of testdata/<folder> in an empty account, with the common verbs and these.
//
//	cutover [exit=N] ARGS...    runs the command, which must exit with N, or else 0
//	json PATH REGEXP            matches a value of the last stdout, as in: json services.0.name ^api$
func runScripts(t *testing.T, folder string, verbs map[string]verb) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	if err := os.Symlink(self, filepath.Join(bin, "cutover")); err != nil {
		t.Fatal(err)
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for _, set := range []map[string]verb{{"cutover": runCutover, "json": matchJSON}, accountVerbs, groupVerbs, verbs} {
		for name, run := range set {
			commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
				if negated {
					ts.Fatalf("%s takes no !", name)
				}
				w := ts.Value(worldKey{}).(*world)
				w.TestScript = ts
				run(w, args)
			}
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/" + folder, Cmds: commands, Setup: func(env *testscript.Env) error {
		box, err := sandbox.Start(fakeaws.Options{}, func(binary string) []string { return []string{self, "function", binary} })
		if err != nil {
			return err
		}
		env.Defer(box.Close)
		ticks := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			d, _ := time.ParseDuration(r.URL.Path[1:]) // virtualClock sends only valid durations.
			box.Advance(d)
		}))
		env.Defer(ticks.Close)
		env.Vars = slices.Concat(env.Vars, box.Env(), []string{clockVariable + "=" + ticks.URL, "GORACE=atexit_sleep_ms=0", "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")})
		env.Values[worldKey{}] = &world{Sandbox: box, ctx: context.Background(), infra: map[string]*fixtures.Infrastructure{}}
		return nil
	}})
}

func runCutover(w *world, args []string) {
	want := "0"
	if len(args) > 0 && strings.HasPrefix(args[0], "exit=") {
		want, args = args[0][len("exit="):], args[1:]
	}
	got := "0"
	if err := w.Exec("cutover", args...); err != nil {
		got = strings.TrimPrefix(err.Error(), "exit status ")
	}
	for _, done := range w.later {
		if len(done) == 0 {
			w.Fatalf("cutover exited with %s before what was to happen later", got)
		}
		w.Check(<-done)
	}
	if w.later = nil; got != want {
		w.Fatalf("cutover exited with %s, want %s", got, want)
	}
}

func matchJSON(w *world, args []string) {
	var value any
	w.Check(json.Unmarshal([]byte(w.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[0], ".") {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			w.Fatalf("%s: there is no %s", args[0], step)
		}
	}
	w.match(args[0], fmt.Sprint(value), args[1])
}
