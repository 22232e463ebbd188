// Package ecr reads the images in ECR repositories.
package ecr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

var (
	runnableManifests = []string{
		"application/vnd.docker.distribution.manifest.v2+json",
		"application/vnd.docker.distribution.manifest.list.v2+json",
		"application/vnd.oci.image.manifest.v1+json",
		"application/vnd.oci.image.index.v1+json",
	}
	runnableConfigs = []string{
		"application/vnd.docker.container.image.v1+json",
		"application/vnd.oci.image.config.v1+json",
	}
)

// Registry calls ECR.
type Registry struct {
	api    *ecr.Client
	region string
}

// New returns a registry. A repository that names no region is read in the config's region.
func New(cfg aws.Config) *Registry {
	return &Registry{api: ecr.NewFromConfig(cfg), region: cfg.Region}
}

func (r *Registry) locate(repository config.Repository) imageref.Repository {
	return imageref.Repository{Account: repository.Account, Region: cmp.Or(repository.Region, r.region), Name: repository.Name}
}

// ListAll implements reconcile.Registry. It lists every tagged image in the rule's repository.
func (r *Registry) ListAll(ctx context.Context, rule release.Rule) (release.Listing, error) {
	listing := release.Listing{Repository: r.locate(rule.Repository), Complete: true}
	in := ecr.DescribeImagesInput{Filter: &types.DescribeImagesFilter{TagStatus: types.TagStatusTagged}, MaxResults: aws.Int32(1000)}
	err := r.describe(ctx, &listing, in, func(image types.ImageDetail) []string { return image.ImageTags })
	return listing, err
}

// List implements reconcile.Registry. It makes one DescribeImages call for each tag, because one missing tag would fail a
// combined call.
func (r *Registry) List(ctx context.Context, rule release.Rule, tags []string) (release.Listing, error) {
	listing := release.Listing{Repository: r.locate(rule.Repository), ListedTags: tags}
	perTag := slices.Repeat([]release.Listing{listing}, len(tags))
	err := parallel.Each(tags, len(tags), func(i int, tag string) error {
		in := ecr.DescribeImagesInput{ImageIds: []types.ImageIdentifier{{ImageTag: &tag}}}
		return r.describe(ctx, &perTag[i], in, func(image types.ImageDetail) []string {
			// List the image's other tags too, so that none of them is later mistaken for a new push.
			return append([]string{tag}, slices.DeleteFunc(image.ImageTags, func(other string) bool { return other == tag })...)
		})
	})
	for _, one := range perTag {
		listing.Repository.Account = cmp.Or(listing.Repository.Account, one.Repository.Account)
		listing.Images, listing.NoRepository = append(listing.Images, one.Images...), one.NoRepository
	}
	return listing, err
}

// Find implements reconcile.Registry. It looks the image up by digest if it has one, and otherwise by tag.
func (r *Registry) Find(ctx context.Context, image release.Image) (*release.Candidate, error) {
	id := types.ImageIdentifier{ImageTag: &image.Tag}
	if image.Digest != "" {
		id = types.ImageIdentifier{ImageDigest: &image.Digest}
	}
	listing := release.Listing{Repository: image.Repository}
	var tags []string
	err := r.describe(ctx, &listing, ecr.DescribeImagesInput{ImageIds: []types.ImageIdentifier{id}}, func(found types.ImageDetail) []string {
		tags = found.ImageTags
		return []string{image.Tag}
	})
	// ECR rejects a malformed tag or digest with InvalidParameterException. No image can have it, so treat it as not found.
	if len(listing.Images) == 0 && (err == nil || awsapi.HasCode(err, "InvalidParameterException")) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	listing.Images[0].Tags = tags
	return &listing.Images[0], nil
}

// Lookup implements reconcile.Registry. The name is a tag, a digest, or tag@digest.
func (r *Registry) Lookup(ctx context.Context, rule release.Rule, name string) (release.Image, *release.Candidate, error) {
	wanted := release.Image{Repository: r.locate(rule.Repository)}
	if wanted.Tag, wanted.Digest, _ = strings.Cut(name, "@"); strings.HasPrefix(name, "sha256:") {
		wanted.Tag, wanted.Digest = "", name
	}
	found, err := r.Find(ctx, wanted)
	return wanted, found, err
}

// Tags implements hook.Registry. It returns the tags of the image with this digest.
func (r *Registry) Tags(ctx context.Context, repository imageref.Repository, digest string) ([]string, error) {
	var tags []string
	in := ecr.DescribeImagesInput{ImageIds: []types.ImageIdentifier{{ImageDigest: &digest}}}
	err := r.describe(ctx, &release.Listing{Repository: repository}, in, func(image types.ImageDetail) []string { tags = image.ImageTags; return nil })
	return tags, err
}

// describe calls DescribeImages, and adds each image to the listing once for every tag that the tags function returns for it.
func (r *Registry) describe(ctx context.Context, listing *release.Listing, in ecr.DescribeImagesInput, tags func(types.ImageDetail) []string) error {
	repository := &listing.Repository
	if in.RepositoryName = &repository.Name; repository.Account != "" {
		in.RegistryId = new(repository.Account)
	}
	var (
		pages [][]release.Candidate
		page  []release.Candidate
	)
	onImage := func(detail *types.ImageDetail) {
		repository.Account = cmp.Or(repository.Account, aws.ToString(detail.RegistryId))
		for _, tag := range tags(*detail) {
			page = append(page, release.Candidate{
				Image:    release.Image{Repository: *repository, Tag: tag, Digest: aws.ToString(detail.ImageDigest)},
				PushedAt: aws.ToTime(detail.ImagePushedAt).UTC(), NotRunnable: whyNotRunnable(*detail),
			})
		}
	}
	options := []func(*ecr.Options){func(o *ecr.Options) { o.Region = repository.Region }}
	if in.ImageIds == nil {
		options = append(options, newPageReader(func() { page = page[:0] }, onImage).attach)
	}
	err := awsapi.EachPage(ctx, ecr.NewDescribeImagesPaginator(r.api, &in), func(out *ecr.DescribeImagesOutput) {
		for i := range out.ImageDetails {
			onImage(&out.ImageDetails[i])
		}
		if pages = append(pages, page); aws.ToString(out.NextToken) != "" {
			page = make([]release.Candidate, 0, len(page))
		}
	}, options...)
	if err = awsapi.Wrap(err, "describe the images of %s", repository.Name); errors.Is(err, fault.ErrNotFound) {
		listing.NoRepository = awsapi.HasCode(err, "RepositoryNotFoundException")
		return nil
	} else if err == nil {
		listing.Images = slices.Concat(pages...)
	}
	return err
}

// whyNotRunnable says why no task could run the image, or returns "" if a task could. An empty media type is accepted, because
// an index has no config type and older images have no types at all.
func whyNotRunnable(image types.ImageDetail) string {
	manifest, content := aws.ToString(image.ImageManifestMediaType), aws.ToString(image.ArtifactMediaType)
	switch {
	case aws.ToString(image.SubjectManifestDigest) != "":
		return "is an attachment to another image, such as a signature"
	case manifest != "" && !slices.Contains(runnableManifests, manifest):
		return fmt.Sprintf("is not a container image: its manifest is %q", manifest)
	case content != "" && !slices.Contains(runnableConfigs, content):
		return fmt.Sprintf("is not a container image: it holds %q", content)
	case image.ImageStatus != "" && image.ImageStatus != types.ImageStatusActive:
		return fmt.Sprintf("can't be pulled: it is %s", image.ImageStatus)
	}
	return ""
}
