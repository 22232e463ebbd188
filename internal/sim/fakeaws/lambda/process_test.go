package lambda_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	runtime "github.com/aws/aws-lambda-go/lambda"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

// TestMain lets the test binary run as a Lambda function, or as a simulator that hosts such a function.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "function":
		runtime.Start(runCommand)
	case "misconfigured":
		url := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/init/error"
		if r, err := http.Post(url, "", strings.NewReader(`{"errorType":"Config","errorMessage":"no table"}`)); err == nil {
			_ = r.Body.Close()
		}
		os.Exit(1)
	case "host":
		s := lambda.New(cloud.New(epoch, 1, cloud.Facts{}), unusedEndpoint)
		if err := s.Register(testBinary("function")); err != nil {
			panic(err)
		}
		fmt.Println(s.Invoke("f", []byte(os.Args[1])))
	default:
		m.Run()
	}
}

func testBinary(role string) lambda.Function {
	return lambda.Function{Name: "f", Command: []string{os.Args[0]}, Env: map[string]string{"ROLE": role}}
}

func runCommand(command string) (string, error) {
	switch verb, object, _ := strings.Cut(command, " "); verb {
	case "env":
		return os.Getenv(object), nil
	case "talk":
		fmt.Print(strings.Repeat("line\n", 20000))
		fmt.Fprint(os.Stderr, "no newline")
	case "fail":
		return "", fmt.Errorf("as asked")
	case "panic":
		panic("as asked")
	case "exit":
		fmt.Println("last words")
		os.Exit(3)
	case "get":
		r, err := http.Get(object)
		if err != nil {
			return "", err
		}
		return "", r.Body.Close()
	case "hang":
		if object != "" {
			conn, err := net.Dial("tcp", object)
			if err != nil {
				return "", err
			}
			defer func() { _ = conn.Close() }()
			_, _ = fmt.Fprintln(conn, "hanging")
		}
		time.Sleep(time.Hour)
	}
	return strconv.Itoa(os.Getpid()), nil
}

func (f fixture) command(command string) string {
	f.t.Helper()
	out, err := f.Invoke("f", []byte(strconv.Quote(command)))
	if err != nil {
		f.t.Errorf("%s: %v", command, err)
	}
	return strings.Trim(string(out), `"`)
}

func alive(pid string) bool {
	n, err := strconv.Atoi(pid)
	return err == nil && syscall.Kill(n, 0) == nil
}

func TestAProcessStaysWarmUntilReplacedOrClosed(t *testing.T) {
	f := start(t, testBinary("function"))
	first := f.command("pid")
	f.assertFails(`"fail"`, "as asked")
	if again := f.command("pid"); again != first || !alive(first) {
		t.Errorf("process %s was followed by %s", first, again)
	}
	f.register(testBinary("function"))
	second := f.command("pid")
	f.Close()
	if first == second || alive(first) || alive(second) {
		t.Errorf("of processes %s and %s, one was reused or lives on", first, second)
	}
	f.assertFails(`"pid"`, "closed")
}

func TestAProcessInheritsNothing(t *testing.T) {
	t.Setenv("AWS_PROFILE", "production")
	f := start(t, testBinary("function"))
	for name, want := range map[string]string{
		"AWS_PROFILE": "", "HOME": "", "AWS_ACCESS_KEY_ID": "f", "AWS_ENDPOINT_URL": unusedEndpoint,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1", "AWS_LAMBDA_FUNCTION_NAME": "f",
	} {
		if got := f.command("env " + name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestOutputIsLoggedBeforeTheInvocationReturns(t *testing.T) {
	f, watched := start(t, testBinary("function")), 0
	f.WatchLogs(func(lambda.Line) { watched++ })
	f.command("talk")
	if logs := f.Logs("f"); len(logs) != 20001 || watched != 20001 || logs[20000] != "no newline" {
		t.Errorf("kept %d lines and watched %d, want 20001", len(logs), watched)
	}
}

func TestALostProcessIsReportedAndReplaced(t *testing.T) {
	f := start(t, testBinary("function"))
	f.assertFails(`"panic"`, "as asked")
	f.assertFails(`"exit"`, "Runtime.ExitError: Runtime exited with error: exit status 3")
	if !slices.Contains(f.Logs("f"), "last words") {
		t.Errorf("logged %q", f.Logs("f"))
	}
	f.command("pid")

	f.register(testBinary("misconfigured"))
	f.assertFails("{}", "Config: no table")
	f.register(lambda.Function{Command: []string{"/bin/sh", "-c", "exit 2"}})
	f.assertFails("{}", "exit status 2")

	shortTimeout := testBinary("function")
	shortTimeout.Timeout = time.Millisecond
	f.register(shortTimeout)
	f.assertFails(`"hang"`, "Sandbox.Timedout")
}

func TestInvocationsOverlap(t *testing.T) {
	var arrivals sync.WaitGroup
	arrivals.Add(3)
	barrier := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrivals.Done()
		arrivals.Wait()
	}))
	defer barrier.Close()
	f := start(t, testBinary("function"))
	for range 3 {
		f.invokeAsync(strconv.Quote("get " + barrier.URL))
	}
	f.cloud.Advance(0)
	runs := f.Invocations()
	if len(runs) != 3 || slices.ContainsFunc(runs, func(run lambda.Invocation) bool { return run.Err != nil }) {
		t.Errorf("got %+v", runs)
	}
}

func TestABusyProcessDiesWithAKilledSimulator(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	host := exec.CommandContext(t.Context(), os.Args[0], strconv.Quote("hang "+listener.Addr().String()))
	host.Env = []string{"ROLE=host"}
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = host.Wait()      // it is killed below
		_ = listener.Close() // so that a host that ends early fails the test
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	lines := bufio.NewReader(conn)
	if _, err := lines.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if err := host.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := lines.ReadString('\n'); err != io.EOF {
		t.Errorf("the function's connection ended with %v", err)
	}
}
