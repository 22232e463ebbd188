package ecr

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type batchInput struct {
	repositoryID
	ImageIDs []imageID
}

type imageBody struct {
	repositoryID
	ID        imageID `json:"imageId"`
	Manifest  string  `json:"imageManifest"`
	MediaType string  `json:"imageManifestMediaType"`
}

type imageFailure struct {
	ID     imageID `json:"imageId"`
	Code   string  `json:"failureCode"`
	Reason string  `json:"failureReason"`
}

// forEachImage calls visit for each image of a batch request. It returns a failure for each id that matches no image,
// along with the failures that visit returns.
func (s *Service) forEachImage(in batchInput, visit func(*repository, imageID, *image) *imageFailure) ([]imageFailure, error) {
	r, err := s.find(s.keyOf(in.repositoryID))
	if err = cmp.Or(err, checkImageIDCount(in.ImageIDs)); err != nil {
		return nil, err
	}
	failures := []imageFailure{}
	for _, id := range in.ImageIDs {
		var f *imageFailure
		switch img := r.lookup(id); {
		case img != nil:
			f = visit(r, id, img)
		case id == imageID{}:
			f = &imageFailure{id, "MissingDigestAndTag", "Invalid request parameters: both tag and digest cannot be null"}
		case r.byTag[id.Tag] != nil:
			f = &imageFailure{id, "ImageTagDoesNotMatchDigest", "The specified tag does not match the digest"}
		default:
			f = &imageFailure{id, "ImageNotFound", "Requested image not found"}
		}
		if f != nil {
			failures = append(failures, *f)
		}
	}
	return failures, nil
}

type batchGetOutput struct {
	Images   []imageBody    `json:"images"`
	Failures []imageFailure `json:"failures"`
}

func (s *Service) batchGetImage(in batchInput) (out batchGetOutput, err error) {
	out.Images = []imageBody{}
	out.Failures, err = s.forEachImage(in, func(r *repository, id imageID, img *image) *imageFailure {
		out.Images = append(out.Images, imageBody{r.repositoryID, imageID{img.digest, id.Tag}, img.text, img.MediaType})
		return nil
	})
	return out, err
}

type batchDeleteOutput struct {
	ImageIDs []imageID      `json:"imageIds"`
	Failures []imageFailure `json:"failures"`
}

// batchDeleteImage removes one tag from an image or, given only a digest, all its tags. The image is deleted along with
// its last tag.
func (s *Service) batchDeleteImage(in batchInput) (out batchDeleteOutput, err error) {
	out.ImageIDs = []imageID{}
	out.Failures, err = s.forEachImage(in, func(r *repository, id imageID, img *image) *imageFailure {
		tags := []string{id.Tag}
		if id.Tag == "" && len(img.tags) > 0 {
			tags = slices.Clone(img.tags)
		}
		if len(tags) >= len(img.tags) {
			if parent := r.parentIndex(img); parent != nil {
				return &imageFailure{id, "ImageReferencedByManifestList", "Requested image referenced by manifest list: [" + parent.digest + "]"}
			}
			delete(r.byDigest, img.digest)
		}
		for _, tag := range tags {
			r.untag(tag)
			s.emitImageEvent(r, img, tag, actionDelete)
			out.ImageIDs = append(out.ImageIDs, imageID{img.digest, tag})
		}
		return nil
	})
	return out, err
}

func (r *repository) parentIndex(child *image) *image {
	for _, img := range r.byDigest {
		if slices.ContainsFunc(img.Manifests, func(d descriptor) bool { return d.Digest == child.digest }) {
			return img
		}
	}
	return nil
}

type putImageOutput struct {
	Image imageBody `json:"image"`
}

func (s *Service) putImage(in struct {
	repositoryID
	ImageManifest, ImageManifestMediaType, ImageTag, ImageDigest string
}) (out putImageOutput, err error) {
	r, err := s.find(s.keyOf(in.repositoryID))
	if err != nil {
		return out, err
	}
	img := &image{text: in.ImageManifest, digest: digestOf(in.ImageManifest)}
	if err := json.Unmarshal([]byte(img.text), &img.manifest); err != nil || img.SchemaVersion != 2 {
		return out, invalid("ImageManifest", "Invalid JSON syntax")
	}
	if img.MediaType = cmp.Or(img.MediaType, in.ImageManifestMediaType); img.MediaType == "" {
		return out, invalid("imageManifestMediaType", "is required when the manifest has no mediaType")
	}
	if in.ImageDigest != "" && in.ImageDigest != img.digest {
		return out, wire.Errorf("ImageDigestDoesNotMatchException",
			"The digest '%s' does not match the manifest's digest '%s'", in.ImageDigest, img.digest)
	}
	if err := r.checkReferences(img); err != nil {
		return out, err
	}
	if err := s.store(r, img, in.ImageTag, actionPush); err != nil {
		return out, err
	}
	return putImageOutput{imageBody{r.repositoryID, imageID{img.digest, in.ImageTag}, img.text, img.MediaType}}, nil
}

func (r *repository) checkReferences(img *image) error {
	for _, child := range img.Manifests {
		if r.byDigest[child.Digest] == nil {
			return wire.Errorf("ReferencedImagesNotFoundException",
				"Images with digests '[%s]' required for pushing image into repository with name '%s' in the registry with id '%s' do not exist",
				child.Digest, r.RepositoryName, r.RegistryID)
		}
	}
	if _, uploaded := r.programs[img.Config.Digest]; !uploaded && len(img.Manifests) == 0 {
		return wire.Errorf("LayersNotFoundException",
			"Layers with digests '[%s]' required for pushing image into repository with name '%s' in the registry with id '%s' do not exist",
			img.Config.Digest, r.RepositoryName, r.RegistryID)
	}
	return nil
}
