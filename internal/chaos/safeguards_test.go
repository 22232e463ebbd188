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

// safeguards are pieces of the product, each with the edit that takes it out, and a platform that needs it.
var safeguards = []struct{ name, on, file, with, without string }{
	{"a claim outlives its holder", "codedeploy", "release/claim.go", "ClaimLife = StartWindow + time.Minute", "ClaimLife = time.Second"},
	{"a deployment is adopted by its mark", "codedeploy", "release/outcome.go", "strings.HasPrefix(other.Description, current.Mark)", "strings.HasPrefix(other.Description, current.Mark) && false"},
	{"a late holder starts nothing", "codedeploy", "reconcile/reconcile.go", "if err == nil && left <= 0 {", "if false {"},
	{"a failed image waits for a person", "codedeploy", "release/outcome.go", "d.settleTaken(failed)", "d.settleTaken(waiting)"},
	{"what waited yields to others", "codedeploy", "release/decide.go", "d.yieldToOthers()", ""},
	{"a lower tag displaces no higher one", "codedeploy", "release/ladder.go", "c.outrank(r, c.Picked)", "c.watch, c.Picked = c.move(c.watch, c.image(r), r.PushedAt), r"},
	{"a repeated command does nothing", "codedeploy", "release/command.go", "return a.ID == c.ID", "return false"},
	{"an apply looks for a claim", "codedeploy", "guard/guard.go", "case current != nil && ", "case false && "},
	{"a ticket comes before its observation", "codedeploy", "recorder/recorder.go", "if err := r.Store.WriteRecord(ctx, live, ticket);", "_, _ = r.Store.TakeTicket(ctx, service.Name, ticket)\nif err := r.Store.WriteRecord(ctx, live, ticket);"},
	{"a notice stays until it is sent", "codedeploy", "release/notices.go", "now.Sub(notice.Event.Time) < noticeLife &&", "false &&"},
	{"a release waits for its checks", "rolling", "release/outcome.go", "d.unverified(); waits {", "d.unverified(); waits && deployment.Status == DeploymentRunning {"},
	{"a late failure orders a rollback", "rolling", "release/verify.go", "back != nil && ", "false && "},
	{"a silent hook fails the release", "rolling", "release/verify.go", "case overdue && current.ChecksAsked >= mostAsks:", "case overdue && current.ChecksAsked >= mostAsks:\nd.finish(deployment)\ncase false:"},
	{"lost checks are asked for again", "rolling", "release/verify.go", "overdue := current.ChecksAsked > 0 &&", "overdue := false &&"},
	{"a restart overrules nothing", "rolling", "release/mark.go", "return !d.Rollback && !d.Restart && ", "return !d.Rollback && "},
	{"a replaced deployment may yet go on", "native", "release/outcome.go", " && !d.seen.mayGoOn(deployment)", ""},
	{"a mark counts only once", "rolling", "release/mark.go", "if o.borrowsMark(d) {", "if o.borrowsMark(d) && false {"},
	{"the deployment names its revision", "rolling", "release/outcome.go", "cmp.Or(deployment.Revision, current.Revision)", "cmp.Or(current.Revision, deployment.Revision)"},
	{"a bake of ECS's is never ended", "native", "release/choose.go", " && !d.seen.Progress.MustBake", ""},
	{"a plan of an older revision is stale", "rolling", "guard/guard.go", "case planned.reverts(service, live):", "case false:"},
	{"an apply waits for the checks", "rolling", "guard/guard.go", "case live.Status == record.Steady && ", "case false && "},
}

var patience = flag.Int("patience", 10000, "how many histories may pass without a safeguard")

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
			// The soak passes with nothing removed, so a failure is the edit's doing.
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-run", "^TestHistories$", ".", "-platform", s.on, "-histories", strconv.Itoa(*patience)).CombinedOutput()
			found := failingSeed.Find(out)
			if err == nil || found == nil {
				t.Fatalf("no history failed (%v):\n%s", err, out)
			}
			t.Logf("%s", found)
		})
	}
}
