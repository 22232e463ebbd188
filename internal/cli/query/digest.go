package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/domain/release"
)

const fullDigestLength = len("sha256:") + 64

// ExpandDigest completes a shortened digest, such as cutover's own messages print, from the images in the service's
// state and history. The name is a tag, a digest or tag@digest, and is returned as it is if it has no shortened digest.
func (reader Reader) ExpandDigest(ctx context.Context, service, name string) (string, error) {
	at := strings.Index(name, "sha256:")
	if at < 0 || len(name)-at >= fullDigestLength {
		return name, nil
	}
	state, _, err := reader.Store.LoadState(ctx, service)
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
	matches := func(image release.Image) bool { return strings.HasPrefix(image.Digest, name[at:]) }
	if !slices.ContainsFunc(seen, matches) {
		err = reader.search(ctx, service, state, func(ended []release.Release) bool {
			for _, r := range newHistory(state, ended).Releases {
				seen = append(seen, r.Images...)
			}
			return slices.ContainsFunc(seen, matches)
		})
		if err != nil {
			return "", err
		}
	}
	i := slices.IndexFunc(seen, matches)
	if i < 0 {
		return "", fmt.Errorf("cutover has seen no digest of %s that starts with %s; give all of it", service, name[at:])
	}
	return name[:at] + seen[i].Digest, nil
}
