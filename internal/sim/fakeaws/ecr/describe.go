package ecr

import (
	"cmp"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type imageDetail struct {
	repositoryID
	Digest       string     `json:"imageDigest"`
	Tags         []string   `json:"imageTags,omitempty"`
	Size         int        `json:"imageSizeInBytes"`
	PushedAt     wire.Epoch `json:"imagePushedAt"`
	ManifestType string     `json:"imageManifestMediaType"`
	ArtifactType string     `json:"artifactMediaType,omitempty"`
	Subject      string     `json:"subjectManifestDigest,omitempty"`
	Status       string     `json:"imageStatus"`
}

type imageFilter struct{ TagStatus, ImageStatus string }

func (f imageFilter) matches(img *image) bool {
	unwanted := "UNTAGGED"
	if len(img.tags) == 0 {
		unwanted = "TAGGED"
	}
	return f.TagStatus != unwanted && slices.Contains([]string{"", "ANY", "ACTIVE"}, f.ImageStatus)
}

type describeImagesOutput struct {
	ImageDetails []imageDetail `json:"imageDetails"`
	NextToken    string        `json:"nextToken,omitempty"`
}

// describeImages sorts the images by digest. ECR promises no order, so callers must not be able to rely on the order of
// pushes.
func (s *Service) describeImages(in struct {
	repositoryID
	ImageIDs []imageID
	Filter   imageFilter
	paging
}) (out describeImagesOutput, err error) {
	r, err := s.find(s.keyOf(in.repositoryID))
	if err != nil {
		return out, err
	}
	if !slices.Contains([]string{"", "ANY", "TAGGED", "UNTAGGED"}, in.Filter.TagStatus) {
		return out, invalid("filter.tagStatus", "Member must satisfy enum value set: [ANY, UNTAGGED, TAGGED]")
	}
	var digests []string
	switch {
	case in.ImageIDs == nil:
		for digest, img := range r.byDigest {
			if in.Filter.matches(img) {
				digests = append(digests, digest)
			}
		}
		digests, out.NextToken, err = in.page(digests)
	case in.requested():
		err = invalid("imageIds", "cannot be used with maxResults or nextToken")
	default:
		digests, err = r.digestsOf(in.ImageIDs, in.Filter)
	}
	out.ImageDetails = make([]imageDetail, len(digests))
	for i, digest := range digests {
		if out.ImageDetails[i] = r.detail(r.byDigest[digest]); s.omitsMediaTypes(r.byDigest[digest]) {
			out.ImageDetails[i].ArtifactType = ""
		}
	}
	return out, err
}

func (s *Service) omitsMediaTypes(img *image) bool {
	return s.cloud.Facts.UntypedImages && img.Config.MediaType == dockerConfig
}

func (r *repository) digestsOf(ids []imageID, filter imageFilter) (digests []string, err error) {
	if err := checkImageIDCount(ids); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if id == (imageID{}) || id.Digest != "" && !digestPattern.MatchString(id.Digest) {
			return nil, invalid("imageIds", "must have a tag or a valid digest")
		}
		img := r.lookup(id)
		if img == nil {
			return nil, r.notFound(id)
		}
		if filter.matches(img) {
			digests = append(digests, img.digest)
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests), nil
}

func (r *repository) detail(img *image) imageDetail {
	return imageDetail{
		repositoryID: r.repositoryID, Digest: img.digest, Tags: img.tags, Size: r.size(img),
		PushedAt: wire.Epoch{Time: img.pushedAt}, ManifestType: img.MediaType, ArtifactType: img.Config.MediaType,
		Subject: img.Subject.Digest, Status: "ACTIVE",
	}
}

// size returns the total size of an image's layers or, for an index, the size of its largest image.
func (r *repository) size(img *image) (size int) {
	for _, layer := range img.Layers {
		size += layer.Size
	}
	for _, child := range img.Manifests {
		size = max(size, r.size(r.byDigest[child.Digest]))
	}
	return size
}

func (r *repository) notFound(id imageID) error {
	return wire.Errorf("ImageNotFoundException",
		"The image with imageId {imageDigest:'%s', imageTag:'%s'} does not exist within the repository with name '%s' in the registry with id '%s'",
		cmp.Or(id.Digest, "null"), cmp.Or(id.Tag, "null"), r.RepositoryName, r.RegistryID)
}

func checkImageIDCount(ids []imageID) error {
	if len(ids) < 1 || len(ids) > 100 {
		return invalid("imageIds", "Member must have length between 1 and 100")
	}
	return nil
}
