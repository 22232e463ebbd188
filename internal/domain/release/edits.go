package release

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/lib/diff"
)

// The newest template is what Terraform's code says. It is live, or on its way, or a problem says how it differs.

// edit is one setting that a revision would change. The sum is a digest of its path, and then one of its new value.
type edit struct{ path, sum string }

func newEdit(path string, value *string) edit {
	sum := shortSum(path) + " "
	if value != nil {
		sum += shortSum(path + *value)
	}
	return edit{path, sum}
}

func shortSum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// changes returns what a release of the template would change while the base is live.
func (d *decider) changes(base, template Revision) (edits []edit) {
	settings := func(r Revision) []byte { return []byte(cmp.Or(string(r.Settings), "{}")) }
	found, err := diff.Between(settings(base), settings(template))
	if err != nil {
		return []edit{newEdit("settings that can't be compared", &template.ID)}
	}
	for _, change := range found {
		edits = append(edits, newEdit(change.Path, change.New))
	}
	if d.service.ASG != nil {
		return edits
	}
	images := map[string]string{}
	for _, c := range base.Containers {
		images[c.Name] = c.Image
	}
	for _, c := range (Plan{Base: template, Images: d.keptImages(base, template, nil)}).Containers() {
		if c.Image != images[c.Name] {
			edits = append(edits, newEdit("containerDefinitions["+c.Name+"].image", &c.Image))
		}
	}
	return edits
}

// refuseEditsBetween keeps later templates from bringing back, unasked, what one revision changed of another.
func (d *decider) refuseEditsBetween(base, changed string) {
	before, _ := d.revision(base)
	after, _ := d.revision(changed)
	if before.ID != "" && after.ID != "" {
		d.refuseEdits(d.changes(before, after))
	}
}

// refusedKept is more changes than a task definition's 64 KB are likely to hold.
const refusedKept = 2000

func (d *decider) refuseEdits(edits []edit) {
	t := &d.State.Templates
	for _, e := range edits {
		if !slices.Contains(t.RefusedEdits, e.sum) {
			t.RefusedEdits = appendKeeping(t.RefusedEdits, e.sum, refusedKept)
		}
	}
	t.DiffKey = ""
}

func (d *decider) refusedIn(edits []edit) []edit {
	return slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return !slices.Contains(d.State.Templates.RefusedEdits, e.sum) })
}

// dropRefusedTemplate leaves to a person a template that still holds a refused change.
func (d *decider) dropRefusedTemplate() {
	template := d.waitingTemplate()
	if template == nil {
		return
	}
	if held := d.refusedIn(d.changes(d.observed.Live.Revision, *template)); len(held) > 0 {
		d.dropTemplate(template, Skipped, reason.New(reason.TemplateNotLive, "template %s waits for a person, as it still holds a change that was rolled back or failed: %s. %s",
			template, listPaths(pathsOf(held)), d.templateNextSteps(template.Number)))
	}
}

// changesAnything reports whether a plan would still be one, were the service idle.
func (d *decider) changesAnything(plan Plan) bool {
	edits := d.changes(d.observed.Live.Revision, plan.Base)
	return len(plan.Release.Images) > 0 || len(edits) > 0 && len(d.refusedIn(edits)) == 0
}

// compareTemplate notes how the newest template differs from the live revision. While the two agree, it reads the
// template only when either has changed. While they don't, every look does, as it may be deregistered.
func (d *decider) compareTemplate() {
	t, live := &d.State.Templates, d.observed.Live.Revision
	if !d.atRest() || live.ID == "" || d.waitingTemplate() != nil {
		return
	}
	found := d.searchForTemplate()
	parts := []string{live.ID, fmt.Sprint(t.Newest)}
	for _, rule := range d.service.Rules() {
		parts = append(parts, rule.Key(), strings.Join(rule.Containers, " "))
	}
	comparison := shortSum(strings.Join(parts, "\n"))
	if t.Newest == 0 || t.DiffKey == comparison && len(t.DiffPaths) == 0 {
		return
	}
	template, known := d.revision(RevisionRef{Family: t.Family, Number: t.Newest}.String())
	if !known {
		return
	}
	if t.DiffKey, t.DiffPaths = comparison, nil; !template.IsTemplate {
		// What was refused stays, since Terraform deregisters a template just before it registers the next.
		return
	}
	edits := d.changes(live, template)
	if found && d.State.LastNumber > 0 {
		// Nothing says why an earlier release left it behind, so it may have been rolled back.
		d.refuseEdits(edits)
	}
	if len(edits) == 0 && len(t.RefusedEdits) > 0 {
		// The edit that failed or was rolled back has been reverted.
		d.clearLastFailure()
	}
	// A value stays refused while its setting is in dispute, as a revert of the last commit may bring it back.
	t.DiffKey, t.DiffPaths = comparison, pathsOf(edits)
	t.RefusedEdits = without(t.RefusedEdits, func(sum string) bool {
		return !slices.ContainsFunc(edits, func(e edit) bool { return strings.HasPrefix(sum, shortSum(e.path)) })
	})
}

// A template that was dealt with before cutover began to keep track is looked for a few revisions at each sweep.
const searchStep, searchDepth = 10, 100

// searchForTemplate reports whether it has just found the newest.
func (d *decider) searchForTemplate() bool {
	t := &d.State.Templates
	if t.SearchedTo == 1 || d.observed.Push != nil || d.observed.Command != nil {
		return false
	}
	from := cmp.Or(t.SearchedTo, t.HandledUpTo+1) - 1
	to, newest := max(from-searchStep+1, 1), 0
	for number := to; number <= from; number++ {
		if revision, _ := d.revision(RevisionRef{Family: t.Family, Number: number}.String()); revision.IsTemplate {
			newest = number
		}
	}
	if t.Newest, t.SearchedTo = newest, to; newest != 0 || t.HandledUpTo-to >= searchDepth-1 {
		t.SearchedTo = 1
	}
	return newest != 0
}

// templateProblem tells of a newest template that is neither live nor on its way.
func (d *decider) templateProblem() *reason.Reason {
	t := d.State.Templates
	reshapes := func(r Release) bool {
		return r.Base != nil && (r.Kind == KindRollback || r.Base.Number == t.Newest)
	}
	if len(t.DiffPaths) == 0 || !d.observed.Live.Exists || d.waitingTemplate() != nil || d.State.Current != nil && reshapes(*d.State.Current) ||
		d.State.Manual != nil && d.State.Manual.Kind == KindDeploy && reshapes(d.State.Manual.Release) {
		return nil
	}
	text := fmt.Sprintf("the newest template, %s:%d, is not live, and differs in %s", t.Family, t.Newest, listPaths(t.DiffPaths))
	if len(t.RefusedEdits) > 0 {
		text += "; an edit there was rolled back or failed"
	}
	return new(reason.New(reason.TemplateNotLive, "%s. %s", text, d.templateNextSteps(t.Newest)))
}

func (d *decider) templateNextSteps(number int) string {
	flag := "--task-definition"
	if d.service.Platform() == config.PlatformASG {
		flag = "--launch-template-version"
	}
	return fmt.Sprintf("Revert the code and apply it, or run cutover deploy %s %s %d", d.service.Name, flag, number)
}

// pathsKept bounds the state, and pathsShown a message.
const pathsKept, pathsShown = 100, 10

func pathsOf(edits []edit) (paths []string) {
	for _, e := range edits[:min(len(edits), pathsKept)] {
		paths = append(paths, fmt.Sprintf("%.200s", e.path))
	}
	return paths
}

func listPaths(paths []string) string {
	if len(paths) > pathsShown {
		return strings.Join(paths[:pathsShown], ", ") + " and more"
	}
	return strings.Join(paths, ", ")
}
