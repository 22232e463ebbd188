package ec2

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/release"
)

// In a release.Listing, an AMI is represented as an image whose tag is the AMI's name and whose digest is the AMI's id.

func filter(name, value string) types.Filter {
	return types.Filter{Name: &name, Values: []string{value}}
}

// wildcardEscaper escapes the characters that an EC2 filter would read as wildcards.
var wildcardEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`)

func ruleFilters(rule *config.AMI) []types.Filter {
	filters := []types.Filter{filter("name", rule.Name), filter("state", string(types.ImageStateAvailable))}
	for _, key := range slices.Sorted(maps.Keys(rule.Tags)) {
		filters = append(filters, filter("tag:"+key, wildcardEscaper.Replace(rule.Tags[key])))
	}
	return filters
}

// ListAll implements reconcile.Registry. It lists every available AMI that matches the rule.
func (c *Client) ListAll(ctx context.Context, rule release.Rule) (release.Listing, error) {
	images, err := c.images(ctx, rule.AMI.Owners, ruleFilters(rule.AMI)...)
	return release.Listing{Repository: imageref.AMIs, Images: images, Complete: true}, err
}

// List implements reconcile.Registry. It lists every matching AMI, because EC2 has no cheaper way to read only a few.
func (c *Client) List(ctx context.Context, rule release.Rule, _ []string) (release.Listing, error) {
	return c.ListAll(ctx, rule)
}

// Find implements reconcile.Registry. It looks the AMI up by id, whoever owns it.
func (c *Client) Find(ctx context.Context, image release.Image) (*release.Candidate, error) {
	return c.newest(ctx, nil, filter("image-id", image.Digest))
}

// Lookup implements reconcile.Registry. The name is an AMI's id, its name, or name@id.
func (c *Client) Lookup(ctx context.Context, rule release.Rule, name string) (release.Image, *release.Candidate, error) {
	wanted, by := release.Image{Repository: imageref.AMIs, Tag: name}, filter("name", wildcardEscaper.Replace(name))
	if id := name[strings.LastIndex(name, "@")+1:]; imageref.IsAMI(id) {
		wanted.Tag, wanted.Digest, by = "", id, filter("image-id", id)
	}
	found, err := c.newest(ctx, rule.AMI.Owners, by)
	if err != nil || found == nil && wanted.Digest == "" {
		// Anyone may publish an AMI under any name, so only an id is searched for beyond the configured owners.
		return wanted, nil, err
	}
	if found == nil {
		if found, err = c.newest(ctx, nil, by); found != nil {
			found.NotRunnable = fmt.Sprintf("belongs to none of the owners in the config (%s)", strings.Join(rule.AMI.Owners, ", "))
		}
		return wanted, found, err
	}
	found.Unwatched, err = c.whyUnwatched(ctx, rule.AMI, found.Image.Digest)
	return wanted, found, err
}

// whyUnwatched says which of the rule's conditions an AMI fails, or returns "" if it matches. It has EC2 evaluate the filters,
// so that the result agrees with ListAll.
func (c *Client) whyUnwatched(ctx context.Context, rule *config.AMI, id string) (string, error) {
	byID := filter("image-id", id)
	if watched, err := c.newest(ctx, rule.Owners, append(ruleFilters(rule), byID)...); watched != nil || err != nil {
		return "", err
	}
	conditions := map[string]types.Filter{fmt.Sprintf("its name doesn't match %q", rule.Name): filter("name", rule.Name)}
	for key, value := range rule.Tags {
		conditions[fmt.Sprintf("it lacks the tag %s=%s", key, value)] = filter("tag:"+key, wildcardEscaper.Replace(value))
	}
	var unmet []string
	for _, condition := range slices.Sorted(maps.Keys(conditions)) {
		met, err := c.newest(ctx, rule.Owners, conditions[condition], byID)
		if err != nil {
			return "", err
		}
		if met == nil {
			unmet = append(unmet, condition)
		}
	}
	return strings.Join(unmet, ", and "), nil
}

func (c *Client) newest(ctx context.Context, owners []string, filters ...types.Filter) (*release.Candidate, error) {
	images, err := c.images(ctx, owners, filters...)
	if err != nil || len(images) == 0 {
		return nil, err
	}
	return new(slices.MaxFunc(images, func(a, b release.Candidate) int { return a.PushedAt.Compare(b.PushedAt) })), nil
}

func (c *Client) images(ctx context.Context, owners []string, filters ...types.Filter) ([]release.Candidate, error) {
	var all []release.Candidate
	// A deprecated AMI can still be launched, and may be the target of a rollback.
	pages := ec2.NewDescribeImagesPaginator(c.api, &ec2.DescribeImagesInput{Owners: owners, Filters: filters, IncludeDeprecated: aws.Bool(true), MaxResults: aws.Int32(1000)})
	err := awsapi.EachPage(ctx, pages, func(page *ec2.DescribeImagesOutput) {
		for _, image := range page.Images {
			created, _ := time.Parse(time.RFC3339, aws.ToString(image.CreationDate)) // an AMI with no date ranks last
			candidate := release.Candidate{
				Image:    release.Image{Repository: imageref.AMIs, Tag: aws.ToString(image.Name), Digest: aws.ToString(image.ImageId)},
				PushedAt: created.UTC(), Tags: []string{aws.ToString(image.Name)},
			}
			if image.State != types.ImageStateAvailable {
				candidate.NotRunnable = fmt.Sprintf("can't be launched: it is %s", image.State)
			}
			all = append(all, candidate)
		}
	})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe AMIs")
	}
	return all, nil
}
