//go:build soak

package chaos

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// safeguards are pieces of the product, each with the edit that takes it out.
var safeguards = []struct{ name, file, with, without string }{
	{"a claim outlives its holder", "release/claim.go", "ClaimLife = StartWindow + time.Minute", "ClaimLife = time.Second"},
	{"a deployment is adopted by its mark", "release/outcome.go", "strings.HasPrefix(other.Description, current.Mark)", "false"},
	{"a late holder starts nothing", "reconcile/reconcile.go", "if err == nil && left <= 0 {", "if false {"},
	{"a failed image waits for a person", "release/outcome.go", "d.settleTaken(failed)", "d.settleTaken(waiting)"},
	{"what waited yields to others", "release/decide.go", "d.yieldToOthers()", ""},
	{"a lower tag displaces no higher one", "release/ladder.go", "c.outrank(r, c.Picked)", "c.watch, c.Picked = c.move(c.watch, c.image(r), r.PushedAt), r"},
	{"a repeated command does nothing", "release/command.go", "return a.ID == c.ID", "return false"},
	{"an apply looks for a claim", "guard/guard.go", "case current != nil && ", "case false && "},
	{"a ticket comes before its observation", "recorder/recorder.go", "if err := r.Store.WriteRecord(ctx, live, ticket);", "_, _ = r.Store.TakeTicket(ctx, service.Name, ticket)\nif err := r.Store.WriteRecord(ctx, live, ticket);"},
	{"a notice stays until it is sent", "release/notices.go", "now.Sub(notice.Event.Time) < noticeLife &&", "false &&"},
}

var failingSeed = regexp.MustCompile(`seed \d+ breaks "[^"]+"`)

func TestRemovingASafeguardFailsAHistory(t *testing.T) {
	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			path, err := filepath.Abs(filepath.Join("..", s.file))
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
			// The soak runs these same seeds with nothing removed, so a failure is the edit's doing.
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-run", "^TestHistories$", ".", "-histories", "10000").CombinedOutput()
			found := failingSeed.Find(out)
			if err == nil || found == nil {
				t.Fatalf("no history failed (%v):\n%s", err, out)
			}
			t.Logf("%s", found)
		})
	}
}
