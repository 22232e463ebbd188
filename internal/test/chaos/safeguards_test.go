//go:build soak

package chaos

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var maxHistories = flag.Int("max-histories", 40000, "how many histories may pass without a safeguard")

var failingSeed = regexp.MustCompile(`seed (\d+) breaks "[^"]+"`)

func TestRemovingASafeguardFailsAHistory(t *testing.T) {
	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			path, err := filepath.Abs(filepath.Join("../..", s.file))
			if err != nil {
				t.Fatal(err)
			}
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if n := strings.Count(string(source), s.with); n != 1 {
				t.Fatalf("the edit no longer applies: %s has %q %d times, not once", s.file, s.with, n)
			}
			dir := t.TempDir()
			patched, overlay := filepath.Join(dir, "patched.go"), filepath.Join(dir, "overlay.json")
			replace, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: patched}})
			if err != nil {
				t.Fatal(err)
			}
			for name, data := range map[string][]byte{patched: []byte(strings.Replace(string(source), s.with, s.without, 1)), overlay: replace} {
				if err := os.WriteFile(name, data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-parallel=1", "-timeout=0", "-run", "^TestHistories$", ".", "-platform", s.on, "-histories", strconv.Itoa(*maxHistories)).CombinedOutput()
			found := failingSeed.FindSubmatch(out)
			if err == nil || found == nil {
				t.Fatalf("no history failed (%v):\n%s", err, out)
			}
			seed, err := strconv.ParseUint(string(found[1]), 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			if broken := checkJournal(&historyOn(t, s.on, seed, false).journal); len(broken) > 0 {
				t.Fatalf("seed %d fails with nothing removed too: %v", seed, broken)
			}
			t.Logf("%s", found[0])
		})
	}
}
