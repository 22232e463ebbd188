package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Crashes remembers a release's failed tasks while it deploys. ECS's lists may not show them yet, and it forgets them after
// an hour.
type Crashes struct {
	// Tasks holds the ids of the latest failed tasks.
	Tasks []string `json:"tasks,omitempty"`
	// Last is ECS's reason for the latest failure, with the containers' names and exit codes.
	Last string `json:"last,omitempty"`
}

// crashesKept is how many tasks one DescribeTasks call takes.
const crashesKept = 100

// note records the failed tasks, and reports whether any of them is new.
func (c *Crashes) note(startup TaskStartup) bool {
	known := c.Tasks
	c.Tasks = append([]string(nil), startup.Failed[max(0, len(startup.Failed)-crashesKept):]...)
	c.Last = cmp.Or(startup.LastFailure, c.Last)
	return len(known) == 0 || slices.ContainsFunc(c.Tasks, func(id string) bool { return !slices.Contains(known, id) })
}

// FailedTasks returns the ids of the current release's tasks that are known to have failed.
func (s State) FailedTasks() []string {
	if s.Current == nil {
		return nil
	}
	return slices.Clone(s.Current.Crashes.Tasks)
}

// LastCrashQuery asks why the latest failed task of a revision stopped, among the tasks created since a time. The answer
// is empty if none has failed. An empty revision, as in a claim whose holder died, stands for any but the live one.
type LastCrashQuery struct {
	returns[string]
	Revision string
	Since    time.Time
}

const crashIntro = "; a new task failed with: "

// withLastCrash adds the last crash to a failure's text, since the platform seldom says why the tasks died.
func (d *decider) withLastCrash(text string, r Release, known Crashes) string {
	// If cutover stopped the deployment for its crashes, the text already has the deciding one.
	if known.Last != "" && strings.Contains(text, fmt.Sprintf("%.500s", known.Last)) {
		return text
	}
	if last := cmp.Or(read(d, LastCrashQuery{Revision: r.Revision, Since: r.ClaimedAt}), known.Last); !strings.Contains(text, last) {
		return fmt.Sprintf("%s%s%.500s", strings.TrimSuffix(text, "."), crashIntro, last)
	}
	return text
}

// crashOf returns what withLastCrash added for the release of that title, if it is the one that failed last.
func (d *decider) crashOf(title string) string {
	if failure := d.State.LastFailure; failure != nil && title != "" && strings.HasPrefix(failure.Text, title) {
		if i := strings.Index(failure.Text, crashIntro); i >= 0 {
			return failure.Text[i:]
		}
	}
	return ""
}
