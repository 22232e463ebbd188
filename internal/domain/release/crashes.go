package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Crashes is what is kept of a release's failed tasks while it deploys. ECS's lists may not have them yet, and it
// forgets them after an hour.
type Crashes struct {
	// Tasks are the ids of the latest.
	Tasks []string `json:"tasks,omitempty"`
	// Last has ECS's reason for the very latest, with its containers' names and exit codes.
	Last string `json:"last,omitempty"`
}

// crashesKept is how many tasks one call describes.
const crashesKept = 100

// note reports whether there is a failure that it did not know of.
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

const crashIntro = "; a new task failed with: "

// withLastCrash adds to the account of a failure, since whoever stopped the deployment seldom says what its tasks died of.
func (d *decider) withLastCrash(account string, r Release, known Crashes) string {
	// Where cutover stopped it for its crashes, the account has the one that decided.
	if known.Last != "" && strings.Contains(account, fmt.Sprintf("%.500s", known.Last)) {
		return account
	}
	d.lacks.LastCrashOf = r.DeploymentID
	if last := cmp.Or(d.observed.LastCrash, known.Last); !strings.Contains(account, last) {
		return fmt.Sprintf("%s%s%.500s", strings.TrimSuffix(account, "."), crashIntro, last)
	}
	return account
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
