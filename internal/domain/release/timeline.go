package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/lib/phrase"
)

// Change is an entry of a service's history that is no release.
type Change struct {
	At   time.Time  `json:"at"`
	Kind ChangeKind `json:"kind"`
	Text string     `json:"text"`
	// CommandID, By and Caller are set for a command.
	CommandID string `json:"command_id,omitempty"`
	By        string `json:"by,omitempty"`
	Caller    string `json:"caller,omitempty"`
	// Revision, Replaced and Images are set if someone else's deployment has gone live. Replaced is the revision that served before.
	Revision  string    `json:"revision,omitempty"`
	Replaced  string    `json:"replaced,omitempty"`
	Images    []Image   `json:"images,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
}

// ChangeKind says what a Change is. For a command it is the command's Op. The values are stored.
type ChangeKind string

// These are the kinds that are no command.
const (
	ChangeConfig     ChangeKind = "config"
	ChangeDeployment ChangeKind = "deployment"
)

func (d *decider) noteChange(change Change) {
	change.At, change.ExpiresAt = d.observed.Now, d.expiry(Release{EndedAt: d.observed.Now})
	d.Changes = append(d.Changes, change)
}

// syncOutsideDeployment notes the start of someone else's deployment, and its end if it failed or left the live revision as it was.
func (d *decider) syncOutsideDeployment() {
	serving, word := d.State.Serving(), WordsFor(d.service.Service).Revision
	running, busy := d.observed.ActiveDeployment()
	switch id := d.State.OutsideDeployment; {
	case serving == nil || d.State.Current != nil:
	case d.idle() && id != "":
		d.State.OutsideDeployment = ""
		if ended, _ := d.observed.deployment(id); ended.Status == DeploymentFailed {
			d.noteChange(Change{Kind: ChangeDeployment, Text: fmt.Sprintf("deployment %s failed, and the %s is %s: %.300s", id, word, serving, cmp.Or(ended.Error, "it was stopped"))})
		} else if !slices.ContainsFunc(d.Changes, func(c Change) bool { return c.Revision != "" }) {
			d.noteChange(Change{Kind: ChangeDeployment, Text: fmt.Sprintf("deployment %s has ended, and the %s is still %s", id, word, serving)})
		}
	case busy && running.Status == DeploymentRunning && running.ID != id && !running.Unlisted && (running.Restart || d.service.isForeign(running)):
		text := "someone outside cutover started deployment " + running.ID
		if running.Restart {
			text += ", with the same " + word
		} else if running.Revision != "" {
			text += fmt.Sprintf(", of %s %s", word, path.Base(running.Revision))
		}
		d.State.OutsideDeployment = running.ID
		d.noteChange(Change{Kind: ChangeDeployment, Text: text})
	}
}

func (d *decider) noteForeignDeployment(before, now ServedRevision) {
	live, old, word := d.observed.Live.Revision, d.revision(before.Revision), WordsFor(d.service.Service).Revision
	ran := slices.Clone(live.Containers)
	for i, c := range ran {
		ran[i].Image = cmp.Or(now.PinnedImages[c.Name], c.Image)
	}
	now.Images = d.imagesOf(ran)
	change := Change{Kind: ChangeDeployment, Revision: now.Revision, Replaced: before.Revision, Images: now.Images}
	change.Text = fmt.Sprintf("someone outside cutover deployed %s %s, in place of %s", word, now, before)
	if accepted := d.State.Accepted; accepted != nil && accepted.Revision == now.Revision && now.Revision != before.Revision {
		change.Text = fmt.Sprintf("%s %s, whose bake someone had cut short, has kept the traffic in place of %s", word, now, before)
	} else if live.RegisteredBy != "" && live.Number > before.Ref.Number {
		// AWS doesn't say who started a deployment, and whoever made an older revision is unlikely to be them.
		change.Text += "; " + live.RegisteredBy + " made it"
	}
	if paths := pathsOf(d.changes(old, live)); old.ID != "" && len(paths) > 0 {
		change.Text += "; it changed " + listPaths(paths)
	}
	d.noteChange(change)
}

// syncConfig notes which of the service's keys have changed. It keeps only their hashes, as a value may be a secret.
func (d *decider) syncConfig() {
	var keys map[string]json.RawMessage
	text, _ := json.Marshal(d.service.Service) // A service always marshals, and as an object.
	_ = json.Unmarshal(text, &keys)
	before, sums := d.State.ConfigSums, map[string]string{}
	for key, value := range keys {
		sums[key] = shortSum(string(value))[:8]
	}
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(merged(before, sums))), func(key string) bool { return before[key] == sums[key] })
	if d.State.ConfigSums = sums; before != nil && len(changed) > 0 {
		d.noteChange(Change{Kind: ChangeConfig, Text: "the config changed in " + phrase.List(changed)})
	}
}

// tagsKept limits the size of a release whose image has very many tags.
const tagsKept = 10

// tagsOf returns the other tags of a release's images, by digest, as far as this reconcile has read them or a release has
// recorded them. It is nil if there are none.
func (d *decider) tagsOf(r Release) map[string][]string {
	var all map[string][]string
	for _, image := range slices.Concat(r.Images, r.Restores) {
		tags := slices.Concat(r.Tags[image.Digest], d.State.knownTags(image.Digest))
		if leader, known := lookUp(d.observed, LeaderQuery{}); known {
			tags = append(tags, leader.knownTags(image.Digest)...)
		}
		for _, listing := range d.observed.Listings {
			for _, candidate := range listing.Images {
				if candidate.Image.Digest == image.Digest {
					tags = append(tags, candidate.Image.Tag)
				}
			}
		}
		if command := d.observed.Command; command != nil {
			tags = append(tags, command.Tags[image.Digest]...)
		}
		slices.Sort(tags)
		if tags = without(slices.Compact(tags), func(tag string) bool { return tag == image.Tag || tag == "" }); len(tags) > 0 {
			if all == nil {
				all = map[string][]string{}
			}
			all[image.Digest] = tags[:min(len(tags), tagsKept)]
		}
	}
	return all
}

// knownTags returns the other tags that the state's releases have recorded for a digest.
func (s State) knownTags(digest string) (tags []string) {
	releases := []*Release{s.Current}
	for _, served := range s.RevisionHistory {
		releases = append(releases, served.Release)
	}
	for _, r := range releases {
		if r != nil {
			tags = append(tags, r.Tags[digest]...)
		}
	}
	return tags
}
