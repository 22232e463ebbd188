package server

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
)

// repository is one in ECR, which several services may share.
type repository struct {
	uri, account, name string
	// rules are those of all its users.
	rules []release.Rule
	users []*Service
	// pushes is guarded by the playground's pushing.
	pushes int
}

// source is where some of a service's containers get their image.
type source struct {
	rule       release.Rule
	repository *repository
	// first is the digest that they start on.
	first string
}

// build is what an image is made of.
type build struct {
	version string
	quality Behavior
}

func (p *Server) createRepositories(ctx context.Context) error {
	for _, service := range p.Services {
		if service.config.ASG != nil {
			continue
		}
		images := service.config.Images
		if len(images) == 0 {
			images = []config.Image{{Repository: config.Repository{Name: "unwatched/" + strings.ToLower(balancerName(service.Name))}, Tag: "latest"}}
		}
		for _, image := range images {
			r, err := p.repository(image.Repository)
			if err != nil {
				return err
			}
			r.rules = append(r.rules, release.Rule{Image: image})
			if !slices.Contains(r.users, service) {
				r.users = append(r.users, service)
			}
			service.sources = append(service.sources, source{rule: release.Rule{Image: image}, repository: r})
		}
	}
	// Twice, as an image that is pushed for one rule may be the best for an earlier one.
	for range 2 {
		for _, service := range p.Services {
			for i := range service.sources {
				if err := p.stock(ctx, &service.sources[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *Server) repository(named config.Repository) (*repository, error) {
	account := cmp.Or(named.Account, p.Account())
	key := account + "/" + named.Name
	if p.repositories[key] == nil {
		uri, err := p.box.CreateRepository(fmt.Sprintf("%s.dkr.ecr.%s.amazonaws.com/%s", account, p.Region(), named.Name))
		if err != nil {
			return nil, err
		}
		p.repositories[key] = &repository{uri: uri, account: account, name: named.Name}
	}
	return p.repositories[key], nil
}

// stock finds or pushes the image that a source starts on.
func (p *Server) stock(ctx context.Context, s *source) error {
	digests, err := p.tags(ctx, s.repository)
	if err != nil {
		return err
	}
	if s.first = cmp.Or(digests[s.rule.HighestTag(keys(digests))], s.first); s.first == "" {
		_, s.first, err = p.upload(s.repository, nextTag(s.rule, keys(digests)), Good, keys(digests))
	}
	return err
}

// tags asks ECR, as the AWS CLI may have moved some. It gives each one's digest.
func (p *Server) tags(ctx context.Context, r *repository) (map[string]string, error) {
	digests := map[string]string{}
	pages := sdk.NewDescribeImagesPaginator(sdk.NewFromConfig(p.box.User), &sdk.DescribeImagesInput{RegistryId: &r.account, RepositoryName: &r.name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, image := range page.ImageDetails {
			for _, tag := range image.ImageTags {
				digests[tag] = aws.ToString(image.ImageDigest)
			}
		}
	}
	return digests, nil
}

var validTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// upload pushes a new image. One that would have only a moving tag, or none, also gets a version as a
// tag, to be named by later.
func (p *Server) upload(r *repository, tag string, quality Behavior, used []string) (tags []string, digest string, err error) {
	r.pushes++
	version, tags := tag, []string{tag}
	if tag == "" || slices.ContainsFunc(r.rules, func(rule release.Rule) bool { return rule.Tag == tag }) {
		for ; slices.Contains(used, fmt.Sprint("v", r.pushes)); r.pushes++ {
		}
		version = fmt.Sprint("v", r.pushes)
		if !slices.ContainsFunc(r.rules, func(rule release.Rule) bool { return rule.WhyIgnored(version) == "" }) {
			tags = append(tags, version)
		}
		tags = slices.DeleteFunc(tags, func(tag string) bool { return tag == "" })
	}
	program := cloud.Program{Handler: p.handler(r, version, quality), AlsoHTTP2: true}
	if quality == Crashing {
		program.ExitCode = 1
	}
	// No task may ask what the image is before that is noted.
	p.mu.Lock()
	defer p.mu.Unlock()
	if digest, err = p.box.Push(ecr.Image{Repository: r.uri, Tags: tags, Program: program}); err == nil {
		p.builds[digest] = build{version, quality}
	}
	return tags, digest, err
}
