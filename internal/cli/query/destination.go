package query

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/release"
)

// Destination is the target of a rollback: a release number, or else a revision that served without being a release.
type Destination struct {
	Release  int
	Revision release.RevisionRef
}

// Destination resolves text that the user copied from the history or a message: a release, a deployment, a revision or
// an image. If several releases match, it picks the latest that served.
func (h History) Destination(text string) (Destination, error) {
	// A message may give two names at once, as in "release 2 (shop/api:v2@1de119f3eceb)".
	name, _, _ := strings.Cut(strings.TrimSpace(text), " (")
	name, _, _ = strings.Cut(name, " [also ")
	name, _, _ = strings.Cut(name, "'s ")
	for _, word := range []string{"the rollback to ", "task definition ", "launch template ", "revision ", "template ", "deployment "} {
		name = strings.TrimPrefix(name, word)
	}
	if number, err := strconv.Atoi(strings.TrimLeft(strings.TrimPrefix(name, "release"), " #")); err == nil && number > 0 &&
		(len(h.Releases) == 0 || number <= h.Releases[0].Number || len(name) < len("20060102")) {
		return Destination{Release: number}, nil
	}
	matches := func(r release.Release) bool {
		return name != "" && (r.DeploymentID == name || r.Subject() == name || r.Revision == name || path.Base(r.Revision) == name || h.VersionName(r.Revision) == name ||
			r.Kind != release.KindRollback && r.Base != nil && r.Base.String() == name || anyImageNamed(slices.Concat(r.Images, r.Restores), name) ||
			name != "latest" && slices.Contains(slices.Concat(slices.Collect(maps.Values(r.Tags))...), name) && !h.picksBy(name))
	}
	if i := slices.IndexFunc(h.Releases, func(r release.Release) bool { return matches(r) && r.Outcome == release.Succeeded && r.Revision != "" }); i >= 0 {
		return Destination{Release: h.Releases[i].Number}, nil
	}
	for _, served := range slices.Backward(h.State.RevisionHistory) {
		names := []release.RevisionRef{served.Ref}
		if r := served.Release; r != nil && r.Kind == release.KindRollback {
			names = append(names, *r.Base)
		}
		for _, revision := range names {
			if !served.Failed && (revision.String() == path.Base(name) || served.Revision == name || anyImageNamed(served.Images, name)) {
				return Destination{Revision: revision}, nil
			}
		}
	}
	if i := slices.IndexFunc(h.Releases, matches); i >= 0 {
		// The release never served. Return it anyway, so that the deploy function refuses it and says why.
		return Destination{Release: h.Releases[i].Number}, nil
	}
	return Destination{}, fmt.Errorf("%.200q names no release, and nothing else that a rollback can still reach; write a release's number from `cutover history`, or deploy it with `cutover deploy`", text)
}

// picksBy reports whether a release has picked an image by the tag, which may then have moved since others recorded it.
func (h History) picksBy(tag string) bool {
	return slices.ContainsFunc(h.Releases, func(r release.Release) bool { return anyImageNamed(r.Images, tag) })
}

// IsConclusive reports whether Destination would give the same result for the text if earlier releases were read too.
func (h History) IsConclusive(text string) bool {
	to, _ := h.Destination(text)
	return to.Release != 0 && !slices.ContainsFunc(h.Releases, func(r release.Release) bool {
		return r.Number == to.Release && (r.Outcome != release.Succeeded || r.Revision == "")
	})
}

func anyImageNamed(images []release.Image, name string) bool {
	ref := imageref.Parse(name)
	digits := strings.TrimPrefix(ref.Digest, "sha256:")
	if ref.Digest == "" && (ref.Repository == "sha256" || ref.Tag == "") {
		digits = strings.TrimPrefix(name, "sha256:")
	}
	return slices.ContainsFunc(images, func(image release.Image) bool {
		const shortest = 12
		return len(digits) >= shortest && strings.HasPrefix(strings.TrimPrefix(image.Digest, "sha256:"), digits) || name == image.String() ||
			image.Tag != "" && (name == image.Tag || ref.Digest == "" && ref.Repository == image.Repository.Name && ref.Tag == image.Tag)
	})
}
