package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// timelineView is all that has happened since a time, the newest first. Scripts rely on its field names.
type timelineView struct {
	Since    time.Time   `json:"since,omitzero"`
	Timeline []entryView `json:"timeline"`
	// More is set if --limit left something out.
	More bool `json:"more"`
}

type entryView struct {
	At      time.Time `json:"at"`
	Service string    `json:"service"`
	// Kind is release, rollback, config, deployment for someone else's, or a command's name.
	Kind string `json:"kind"`
	Text string `json:"text"`
	By   string `json:"by"`
	// Caller is empty if AWS has not verified who By is.
	Caller string `json:"caller"`
	// Release is null unless Kind is release or rollback.
	Release *releaseView `json:"release"`

	// words is Text as it is displayed.
	words string
}

// maxServicesLookedUp is how many services' images are looked up in ECR. The others have the tags that their releases recorded.
const maxServicesLookedUp = 10

func (c historyCommand) readFleet(s *session) (drawable, error) {
	in, err := s.installation()
	if err != nil {
		return nil, err
	}
	view := timelineView{Since: in.Clock.Now().Add(-time.Duration(*cmp.Or(c.Since, new(defaultSince)))), Timeline: []entryView{}}
	timelines, err := in.Timelines(s.ctx, dispatch.All(in.fleet()), view.Since)
	if err != nil {
		return nil, err
	}
	timelines = slices.DeleteFunc(timelines, func(t query.Timeline) bool { return len(t.Releases)+len(t.Changes) == 0 })
	slices.SortStableFunc(timelines, func(a, b query.Timeline) int { return b.State.StatusSince.Compare(a.State.StatusSince) })
	entries := make([][]entryView, len(timelines))
	err = parallel.Each(timelines, 4, func(i int, t query.Timeline) error {
		labels := labelsOf(t)
		if i < maxServicesLookedUp {
			in.LookUpTags(s.ctx, labels, imagesOf(t))
		}
		entries[i] = viewEntries(t, labels)
		return nil
	})
	view.Timeline = append(view.Timeline, slices.Concat(entries...)...)
	view.sort()
	view.keep(c.limit(math.MaxInt32))
	return view, err
}

func labelsOf(t query.Timeline) explain.Labels {
	labels := explain.NewLabels(t.Service, t.State)
	labels.AddReleases(t.Releases...)
	return labels
}

// imagesOf returns the images that a timeline names. Those of other people's deployments come first, as no release has their tags.
func imagesOf(t query.Timeline) (images []release.Image) {
	for _, change := range t.Changes {
		images = append(images, change.Images...)
	}
	for _, r := range t.Releases {
		images = slices.Concat(images, r.Images, r.Restores)
	}
	return images
}

// beganAt returns when a release first changed something, or else when it was dropped or requested.
func beganAt(r release.Release) time.Time {
	if len(r.Tasks) > 0 && !r.Tasks[0].StartedAt.IsZero() {
		return r.Tasks[0].StartedAt
	}
	return cmp.Or(r.StartedAt, r.EndedAt, r.RequestedAt)
}

func viewEntries(t query.Timeline, labels explain.Labels) []entryView {
	entries := []entryView{}
	for _, r := range t.Releases {
		v := viewRelease(&r)
		if v == nil {
			continue
		}
		entry := entryView{At: beganAt(r), Service: t.Service.Name, Kind: "release", Text: fmt.Sprintf("release %d: %s", r.Number, v.recount()), By: r.By, Caller: r.Caller, Release: v}
		if r.Kind == release.KindRollback || r.Returns {
			entry.Kind = "rollback"
		}
		if r.Outcome == release.Succeeded && r.DeploymentID != "" {
			// The entry's own time is the start, which may be long before.
			entry.Text += "; it had all the traffic by " + cmp.Or(r.ShiftedAt, r.EndedAt).UTC().Format(time.TimeOnly)
		}
		if r.Note != "" && !r.Returns {
			entry.Text += "; note: " + r.Note
		}
		if r.Outcome == release.Failed {
			entry.Text += "; it " + strings.TrimPrefix(r.Reason.Text, fmt.Sprintf("release %d (%s) ", r.Number, r.Subject()))
		}
		entry.words = entry.Text
		entries = append(entries, entry)
	}
	for _, change := range t.Changes {
		entries = append(entries, viewChange(t.Service.Name, change))
	}
	for i := range entries {
		entries[i].words = labels.Apply(entries[i].words)
	}
	return entries
}

func viewChange(service string, change release.Change) entryView {
	entry := entryView{At: change.At, Service: service, Kind: string(change.Kind), Text: change.Text, By: change.By, Caller: change.Caller, words: change.Text}
	if change.Kind != release.ChangeConfig && change.Kind != release.ChangeDeployment {
		entry.words += " (" + verification(shortCaller(change.Caller)) + ")"
	}
	return entry
}

func (v *timelineView) sort() {
	slices.SortStableFunc(v.Timeline, func(a, b entryView) int { return cmp.Or(b.At.Compare(a.At), strings.Compare(a.Service, b.Service)) })
}

func (v *timelineView) keep(limit int) {
	if v.More = len(v.Timeline) > limit; v.More {
		v.Timeline = v.Timeline[:limit]
	}
}

func (v timelineView) draw(screen *term.Screen) {
	if len(v.Timeline) == 0 {
		screen.Paragraph(term.Plain.Of("cutover has seen no change since " + formatTime(v.Since) + " UTC. `--since` looks further back."))
		return
	}
	var rows [][]term.Text
	for _, entry := range v.Timeline {
		event := term.Warn.Of(entry.Kind)
		if entry.Release != nil {
			event = outcomeText(entry.Release.Outcome)
		}
		rows = append(rows, []term.Text{term.Plain.Of(entry.At.UTC().Format("Jan 02 15:04:05")), term.Bold.Of(entry.Service), event, term.Plain.Of(entry.words)})
	}
	screen.WrappedTable([]string{"WHEN (UTC)", "SERVICE", "EVENT", "WHAT"}, rows)
	footer := "This is all since " + formatTime(v.Since) + " UTC."
	if v.More {
		footer = "`--limit 0` lists the earlier ones too."
	}
	screen.Paragraph(term.Dim.Of(footer + " For a release in full, run `cutover show SERVICE NUMBER`."))
}
