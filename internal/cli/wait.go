package cli

import "github.com/cutover/cutover/internal/cli/query"

type waitCommand struct {
	Service               string  `arg:"" help:"The service's name in the config."`
	Image                 *string `xor:"what" required:"" placeholder:"IMAGE" help:"A tag or a digest, alone or after its repository; or an AMI's id or name."`
	TaskDefinition        *string `xor:"what" required:"" placeholder:"N" help:"The revision that Terraform registered, by its number or ARN."`
	LaunchTemplateVersion *string `xor:"what" required:"" placeholder:"N" help:"The version that Terraform made, for an Auto Scaling group."`
	waitFlags
}

// Help is the long part of --help.
func (waitCommand) Help() string {
	return `A tag stands for the image that it names when the wait begins. Exits 0 once it is live, 1 if it failed, was rolled back or will never deploy, 4 if it was superseded, and 5 on time-out.

Examples:

    cutover wait api --image "$GITHUB_SHA" --until shifted --timeout 20m
    cutover wait api --task-definition 42
    cutover wait web --launch-template-version 7`
}

func (c waitCommand) Run(s *session) error {
	in, service, err := s.installed(c.Service)
	if err != nil {
		return err
	}
	question := query.Question{Service: service.Name}
	if c.Image != nil {
		var image imageArgument
		image, err = parseImage(service, *c.Image)
		question.Image, question.Repository = image.name, image.repository
	} else {
		question.Revision, err = parseRevision(service, c.TaskDefinition, c.LaunchTemplateVersion)
	}
	if err != nil {
		return err
	}
	return c.follow(s, in, question)
}
