package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// BenchmarkHookMemory reports the real hook's peak resident memory while 50 tasks send the same body, and fails at 64 MB.
func BenchmarkHookMemory(b *testing.B) {
	// A separate build gives the hook a path that no other process has, and never includes the race detector, which
	// would add memory.
	folder := b.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", folder+"/", "github.com/cutover/cutover/functions/...")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	var bomb bytes.Buffer
	packer := gzip.NewWriter(&bomb)
	_, _ = packer.Write(make([]byte, 64<<20))
	_ = packer.Close()
	sending := func(encoding, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			fmt.Fprint(w, body)
		}
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := make([]byte, 1<<16), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}
	dense := "[" + strings.Repeat(`{"a":1,"b":"`+strings.Repeat("x", 72)+`","c":2.5,"d":0},`, 9900) + "1]"
	deep := strings.Repeat("[", 95) + strings.Repeat("1,", 49_000) + "1" + strings.Repeat("]", 95)

	for _, c := range []struct {
		name    string
		handler http.HandlerFunc
		got     string
	}{
		{"small", sending("identity", "[1]"), "the value"},
		{"endless", endless, "over 8 MB"},
		{"gzip-bomb", sending("gzip", bomb.String()), "over 8 MB"},
		{"dense-json", sending("identity", dense), "the value"},
		{"deep-json", sending("identity", deep), "the value"},
	} {
		b.Run(c.name, func(b *testing.B) {
			peak := 0.0
			for b.Loop() {
				peak = max(peak, hookPeak(b, folder, c.handler, c.got))
			}
			if b.ReportMetric(peak, "peak-MB"); peak == 0 || peak >= 64 {
				b.Errorf("the hook peaked at %.1f MB", peak)
			}
		})
	}
}

// hookPeak releases a version whose check must fail with the text in got, and returns the hook's peak memory. It uses
// HTTPS, which takes more memory than HTTP.
func hookPeak(b *testing.B, folder string, handler http.HandlerFunc, got string) (megabytes float64) {
	must := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	box, err := sandbox.Start(fakeaws.Options{}, func(binary string) []string { return []string{filepath.Join(folder, binary)} })
	must(err)
	defer box.Close()
	uri, err := box.CreateRepository("shop/api")
	must(err)
	push := func(handler http.HandlerFunc) string {
		digest, err := box.Push(ecr.Image{Repository: "shop/api", Tags: []string{"latest"}, Program: cloud.Program{Handler: handler, TLSPorts: []int{8443}}})
		must(err)
		return uri + "@" + digest
	}
	_, err = fixtures.Create(b.Context(), box.User, fixtures.Spec{
		Service: "api", DeploymentGroup: "prod", DesiredCount: new(int32(50)), Protocol: "HTTPS", Port: 8443,
		Image: push(func(http.ResponseWriter, *http.Request) {}),
	})
	must(err)
	box.Advance(time.Minute)
	// The first comparison visits every JSON value. The second never holds, so the hook keeps trying.
	const checks = "    checks: [{path: /data, json: [{path: '$..*'}, {path: '$..*', equals: 7}]}]\n"
	must(box.Install(b.Context(), strings.Replace(harness.Settings, "3s", "10s", 1)+checks))
	box.Advance(time.Minute + time.Second)
	push(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/data" {
			handler(w, request)
		}
	})
	must(box.AdvanceUntilIdle(b.Context(), func() {}))
	history, err := box.Table.History(b.Context(), "api")
	must(err)
	if len(history) != 1 || !strings.Contains(history[0].Reason.Text, got) {
		b.Fatalf("the releases are %+v, want one that got %q", history, got)
	}
	return residentPeak(filepath.Join(folder, "hook"))
}

// residentPeak returns the greatest peak resident memory (VmHWM) among the child processes that run the binary.
func residentPeak(binary string) (megabytes float64) {
	lists, _ := filepath.Glob("/proc/self/task/*/children") // Glob fails only on an invalid pattern.
	for _, list := range lists {
		// Read errors are ignored, because a thread or a child may have ended since it was listed.
		children, _ := os.ReadFile(list)
		for pid := range strings.FieldsSeq(string(children)) {
			command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			status, _ := os.ReadFile("/proc/" + pid + "/status")
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			var kilobytes float64
			if _, err := fmt.Sscan(peak, &kilobytes); err == nil && string(command) == binary+"\x00" {
				megabytes = max(megabytes, kilobytes/1024)
			}
		}
	}
	return megabytes
}
