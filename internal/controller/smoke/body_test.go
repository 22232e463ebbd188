package smoke

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/theory/jsonpath"

	"github.com/cutover/cutover/internal/lib/clock"
)

// pipeRunner returns a runner for a synctest bubble. Its tasks send a large body at once, but on every tenth port they never
// finish it.
func pipeRunner() *Runner {
	runner := NewRunner(clock.System{}, nil)
	runner.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			if _, err := http.ReadRequest(bufio.NewReader(theirs)); err != nil {
				return
			}
			fmt.Fprint(theirs, "HTTP/1.1 200 OK\r\n\r\n", strings.Repeat("-", 3*smallBody), "ok")
			if strings.HasSuffix(address, "0") {
				_, _ = theirs.Read(make([]byte, 1))
			}
		}()
		return ours, nil
	}
	return runner
}

const fastCheck = "checks: {path: /, body_contains: ok, max_latency: 1ms}"

func TestStalledBodiesCostNoOtherTaskAnything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pairs = 25
		var targets []Target
		for i := range pairs {
			targets = append(targets, boundTo(10*i+10), boundTo(10*i+11))
		}
		results, _ := pipeRunner().Check(t.Context(), suite(t, fastCheck), 5*time.Second, targets...)
		want(t, results, slices.Repeat([]string{"then check_timeout ended while the body was being read", ""}, pairs)...)
	})
}

func TestWaitingForTheBodyLockDoesNotCountAsLatency(t *testing.T) {
	for limit, failure := range map[time.Duration]string{
		time.Hour:       "",
		time.Minute / 2: "got no result, as check_timeout ended while its response waited behind those of other tasks",
	} {
		synctest.Test(t, func(t *testing.T) {
			runner := pipeRunner()
			runner.bodyLock.lock(t.Context())
			time.AfterFunc(time.Minute, runner.bodyLock.unlock)
			results, _ := runner.Check(t.Context(), suite(t, fastCheck), limit, boundTo(1))
			if want(t, results, failure); results[0].Millis != 0 || results[0].Tries > 1 {
				t.Errorf("got %#v", results[0])
			}
		})
	}
}

func TestALargeBodyLeavesNoFileAndNeedsNone(t *testing.T) {
	folder := t.TempDir()
	target := task(t, respondWith(`{"pad":"`+strings.Repeat("-", 5*smallBody)+`","a":1}`))
	for _, temporary := range []string{folder, filepath.Join(folder, "missing")} {
		t.Setenv("TMPDIR", temporary)
		want(t, once(t, "checks: {path: /, json: {path: $.a, equals: 1}}", target), "")
	}
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestTheWalkSelectsWhatTheLibraryDoes(t *testing.T) {
	r := &response{body: []byte(`{"n":2,"a":[1,{"a":[2,3,null],"b":{"a":"x"}},[4,[5]]],"b":{"n":2,"a":{}}}`)}
	for _, text := range []string{"$", "$.z", "$..*", "$..a", "$..a..a", "$..*..*", "$.a[0,0,-1]", "$..[1:]", "$.a[::-1][0]", "$..[?@.n == $.n]", "$..[?@..a].a"} {
		var got, wanted []string
		path := jsonpath.MustParse(text)
		count, mismatch := r.eachJSON(path, func(n node) *message { got = append(got, n.text()); return nil })
		for _, value := range path.Select(r.document.value) {
			wanted = append(wanted, node{value}.text())
		}
		slices.Sort(got)
		if slices.Sort(wanted); mismatch != nil || count != len(wanted) || !slices.Equal(got, wanted) {
			t.Errorf("%s selects %v, want %v", text, got, wanted)
		}
	}
}
