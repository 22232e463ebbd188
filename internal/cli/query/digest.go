package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/domain/release"
)

const wholeDigest = len("sha256:") + 64

// ExpandDigest completes a digest that was cut short, as cutover's own messages cut them, from the images that
// it has seen for the service. The name is a tag, a digest or tag@digest.
func (d Reader) ExpandDigest(ctx context.Context, service, name string) (string, error) {
	at := strings.Index(name, "sha256:")
	if at < 0 || len(name)-at >= wholeDigest {
		return name, nil
	}
	state, _, err := d.Store.LoadState(ctx, service)
	if err != nil {
		return "", err
	}
	var seen []release.Image
	for watch := range maps.Values(state.Watches) {
		seen = append(seen, watch.Image)
	}
	for _, served := range state.RevisionHistory {
		seen = append(seen, served.Images...)
	}
	fits := func(image release.Image) bool { return strings.HasPrefix(image.Digest, name[at:]) }
	if !slices.ContainsFunc(seen, fits) {
		err = d.search(ctx, service, state, func(ended []release.Release) bool {
			for _, r := range pastOf(state, ended).Releases {
				seen = append(seen, r.Images...)
			}
			return slices.ContainsFunc(seen, fits)
		})
		if err != nil {
			return "", err
		}
	}
	i := slices.IndexFunc(seen, fits)
	if i < 0 {
		return "", fmt.Errorf("cutover has seen no digest of %s that starts with %s; give all of it", service, name[at:])
	}
	return name[:at] + seen[i].Digest, nil
}
