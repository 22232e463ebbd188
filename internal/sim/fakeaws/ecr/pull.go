package ecr

import (
	"fmt"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

// Pull resolves a container's image reference, as ECS does when a task starts. An image outside ECR, such as a
// sidecar's, always pulls successfully and has an empty program.
func (s *Service) Pull(reference string) (cloud.PulledImage, error) {
	name, digest, pinned := strings.Cut(reference, "@")
	if !uriPattern.MatchString(name) {
		if !pinned {
			digest = digestOf(reference)
		}
		return cloud.PulledImage{Digest: digest}, nil
	}
	name, tag, tagged := strings.Cut(name, ":")
	id := imageID{Tag: tag}
	if pinned {
		id = imageID{Digest: digest}
	} else if !tagged {
		id.Tag = "latest"
	}
	r := s.repositories[s.parseKey(name)]
	if r == nil || r.lookup(id) == nil {
		return cloud.PulledImage{}, cannotPull(reference, "not found")
	}
	img := r.lookup(id)
	if img.runnable() {
		return cloud.PulledImage{Digest: img.digest, Program: r.programs[img.Config.Digest]}, nil
	}
	for _, entry := range img.Manifests {
		if child := r.byDigest[entry.Digest]; child != nil && child.runnable() {
			return cloud.PulledImage{Digest: img.digest, ChildDigest: child.digest, Program: r.programs[child.Config.Digest]}, nil
		}
	}
	return cloud.PulledImage{}, cannotPull(reference, "not a container image")
}

func cannotPull(reference, cause string) error {
	return fmt.Errorf("CannotPullContainerError: pull image manifest has been retried 1 time(s): failed to resolve ref %s: %s",
		reference, cause)
}
