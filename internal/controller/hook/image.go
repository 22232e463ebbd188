package hook

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// Container is a container of a new task.
type Container struct {
	Task, Name string
	// Image is what the deployment's task definition names, and Digest what ECS says runs, if it says.
	Image, Digest string
}

// Registry looks inside images.
type Registry interface {
	Tags(ctx context.Context, repository imageref.Repository, digest string) ([]string, error)
	// Children returns the digests in a multi-architecture index, and none for any other image.
	Children(ctx context.Context, repository imageref.Repository, digest string) ([]string, error)
}

// watching returns the service's rule for a container's repository.
func watching(service config.Service, c Container) (config.Image, bool) {
	repository, inECR := imageref.Parse(c.Image).ECR()
	i := slices.IndexFunc(service.Images, func(rule config.Image) bool {
		return inECR && rule.Repository.Name == repository.Name && (len(rule.Containers) == 0 || slices.Contains(rule.Containers, c.Name))
	})
	if i < 0 {
		return config.Image{}, false
	}
	return service.Images[i], true
}

// releaseContainer is the first container with a watched image, or else the one that gets the traffic.
func releaseContainer(service config.Service, containers []Container) Container {
	return containers[max(0, slices.IndexFunc(containers, func(c Container) bool { _, ok := watching(service, c); return ok }))]
}

// releaseImage is what ${image.tag} and ${image.digest} stand for.
func (h *Hook) releaseImage(ctx context.Context, service config.Service, containers []Container) (tag, digest string) {
	if len(containers) == 0 {
		return "", ""
	}
	c := releaseContainer(service, containers)
	rule, watched := watching(service, c)
	ref := imageref.Parse(c.Image)
	tag, digest = cmp.Or(ref.Tag, rule.Tag), cmp.Or(ref.Digest, c.Digest)
	if watched && tag == "" {
		// Without it, only a check that uses the tag fails.
		repository, _ := ref.ECR()
		tags, _ := h.Registry.Tags(ctx, repository, digest)
		tag = release.Rule{Image: rule}.HighestTag(tags)
	}
	return tag, digest
}

// onlyNew returns the image's variables whose values no old task has. A release of a template alone has none, and
// neither has the tag of a rule that follows one tag.
func (h *Hook) onlyNew(ctx context.Context, service config.Service, tasks Tasks, tag string) (refs []vars.Ref) {
	if len(tasks.Containers) == 0 {
		return nil
	}
	fresh := releaseContainer(service, tasks.Containers)
	old := slices.DeleteFunc(slices.Clone(tasks.Old), func(c Container) bool { return c.Name != fresh.Name })
	if len(old) == 0 || fresh.Digest == "" || slices.ContainsFunc(old, func(c Container) bool { return c.Digest == "" || c.Digest == fresh.Digest }) {
		return nil
	}
	refs = append(refs, vars.ImageDigest)
	for _, c := range slices.CompactFunc(old, func(a, b Container) bool { return a.Image == b.Image }) {
		if oldTag, _ := h.releaseImage(ctx, service, []Container{c}); oldTag == "" || oldTag == tag || isNumber(oldTag) && isNumber(tag) {
			return refs
		}
	}
	return append(refs, vars.ImageTag)
}

// isNumber is for tags such as 1.1 and 1.10, which a JSON comparison may find equal.
func isNumber(tag string) bool {
	_, err := strconv.ParseFloat(tag, 64)
	return err == nil && strings.Contains(tag, ".")
}

// confirmImages says which container runs another image than the one that was pinned, if any does.
func (h *Hook) confirmImages(ctx context.Context, service config.Service, containers []Container) (*reason.Reason, error) {
	children := map[string][]string{}
	for _, c := range containers {
		ref := imageref.Parse(c.Image)
		if _, watched := watching(service, c); !watched || ref.Digest == "" || c.Digest == "" || c.Digest == ref.Digest {
			continue
		}
		// For an index, ECS may report the child that it picked.
		if _, known := children[c.Image]; !known {
			repository, _ := ref.ECR()
			found, err := h.Registry.Children(ctx, repository, ref.Digest)
			if err != nil {
				return nil, err
			}
			children[c.Image] = found
		}
		if !slices.Contains(children[c.Image], c.Digest) {
			return new(reason.New(reason.WrongImage, "container %s of task %s runs %s, not the release's %s", c.Name, c.Task, c.Digest, ref.Digest)), nil
		}
	}
	return nil, nil
}
