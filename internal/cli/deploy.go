package cli

import (
	"strings"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
)

type deployCommand struct {
	Service string  `arg:"" help:"The service's name in the config."`
	Image   *string `arg:"" optional:"" help:"A tag or a digest, alone or after its repository; or an AMI's id or name. Left out, the live images stay."`

	Container             string    `placeholder:"NAME" help:"The container that the image is for, where its tags don't say which of a repository's rules it belongs to."`
	TaskDefinition        *string   `xor:"base" placeholder:"N" help:"The revision to copy in place of the live one, by its number or ARN."`
	LaunchTemplateVersion *string   `xor:"base" placeholder:"N" help:"The version to copy in place of the live one, for an Auto Scaling group."`
	Subnets               *[]string `placeholder:"ID" help:"Replace an ECS service's subnets."`
	SecurityGroups        *[]string `placeholder:"ID" help:"Replace an ECS service's security groups."`
	Now                   bool      `help:"End the running deployment to make way."`
	Emergency             bool      `help:"Pass the checks, freezes, holds and approval, and under CodeDeploy shift all at once. Needs --reason."`
	releaseFlags
}

// Help is the long part of --help.
func (deployCommand) Help() string {
	return `It goes first, and is checked and gated like a push. It supersedes a waiting image of the same rule, or with a revision a waiting template.

Examples:

    cutover deploy api v1.4.2 --wait
    cutover deploy api --task-definition 42 --dry-run
    cutover deploy api --security-groups sg-0aa11bb22cc33dd44
    cutover deploy api hotfix-7 --emergency --reason "checkout is down"`
}

func (c deployCommand) Run(s *session) error {
	command, err := c.command(s)
	if err != nil {
		return err
	}
	req, err := c.newRequest(s, command)
	if err == nil {
		req.Image, err = req.ExpandDigest(s.ctx, req.Service, req.Image)
	}
	if err != nil {
		return err
	}
	return c.run(req)
}

// command builds the deploy command from the flags. It rejects empty values, which most often come from a shell
// variable that was not set.
func (c deployCommand) command(s *session) (trigger.Command, error) {
	command := trigger.Command{Op: string(release.OpDeploy), Service: c.Service, Container: c.Container, Now: c.Now, Emergency: c.Emergency}
	service, err := s.service(c.Service)
	if err == nil && c.Emergency && strings.TrimSpace(c.Reason) == "" {
		err = usagef("--emergency needs --reason, which is recorded and announced")
	}
	if err == nil && c.Container != "" && c.Image == nil {
		err = usagef("--container says where an image goes; name the image too")
	}
	if err == nil && c.Image != nil {
		var image imageArgument
		image, err = parseImage(service, *c.Image)
		command.Image, command.Repository = image.name, image.repository
	}
	if err == nil {
		command.TaskDefinition, err = parseRevision(service, c.TaskDefinition, c.LaunchTemplateVersion)
	}
	if err == nil && c.Subnets != nil {
		command.Subnets, err = parseIDs("--subnets", "subnet", *c.Subnets)
	}
	if err == nil && c.SecurityGroups != nil {
		command.SecurityGroups, err = parseIDs("--security-groups", "sg", *c.SecurityGroups)
	}
	return command, err
}
