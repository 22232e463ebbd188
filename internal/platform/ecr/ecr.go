// Package ecr asks ECR which image a rule picks.
package ecr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/imageref"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/release"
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

// Registry is ECR.
type Registry struct {
	api    *ecr.Client
	region string
}

// New returns the registry of the connection's region.
func New(cfg aws.Config) *Registry {
	return &Registry{api: ecr.NewFromConfig(cfg), region: cfg.Region}
}

// Candidate returns what the rule's tag names now.
func (r *Registry) Candidate(ctx context.Context, rule release.Rule) (release.Candidate, error) {
	repository := imageref.Repository{
		Account: rule.Repository.Account,
		Region:  cmp.Or(rule.Repository.Region, r.region),
		Name:    rule.Repository.Name,
	}
	candidate := release.Candidate{Image: release.Image{Repository: repository, Tag: rule.Tag}}
	in := &ecr.DescribeImagesInput{RepositoryName: &repository.Name, ImageIds: []types.ImageIdentifier{{ImageTag: &rule.Tag}}}
	if repository.Account != "" {
		in.RegistryId = &repository.Account
	}
	out, err := r.api.DescribeImages(ctx, in, func(o *ecr.Options) { o.Region = repository.Region })
	err = awsapi.Wrap(err, "describe image %s:%s", repository.Name, rule.Tag)
	switch {
	case errors.Is(err, fault.ErrNotFound):
		candidate.NoRepository = awsapi.HasCode(err, "RepositoryNotFoundException")
		return candidate, nil
	case err != nil:
		return release.Candidate{}, err
	case len(out.ImageDetails) == 0:
		return candidate, nil
	}
	detail := out.ImageDetails[0]
	candidate.Image.Repository.Account = cmp.Or(aws.ToString(detail.RegistryId), repository.Account)
	candidate.Image.Digest = aws.ToString(detail.ImageDigest)
	candidate.PushedAt = aws.ToTime(detail.ImagePushedAt).UTC()
	candidate.Unfit = unfit(detail)
	return candidate, nil
}

// unfit says why no task could run the image. An index has no config type, and older images no types at all.
func unfit(image types.ImageDetail) string {
	manifest, config := aws.ToString(image.ImageManifestMediaType), aws.ToString(image.ArtifactMediaType)
	switch {
	case aws.ToString(image.SubjectManifestDigest) != "":
		return "is an attachment to another image, such as a signature"
	case manifest != "" && !slices.Contains(runnableManifests, manifest):
		return fmt.Sprintf("is not a container image: its manifest is %q", manifest)
	case config != "" && !slices.Contains(runnableConfigs, config):
		return fmt.Sprintf("is not a container image: it holds %q", config)
	case image.ImageStatus != "" && image.ImageStatus != types.ImageStatusActive:
		return fmt.Sprintf("can't be pulled: it is %s", image.ImageStatus)
	}
	return ""
}
