package adopt

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/cutover/cutover/internal/config"
)

// Group is an Auto Scaling group that has a launch template.
type Group struct {
	Name string
	// Version is the one that it launches. Follows is $Latest or $Default, unless it is pinned.
	Version int
	Follows string
	AMI     AMI
	// UnreadProfile names an instance profile whose role could not be read.
	UnreadProfile string
}

// AMI has only its ID where it could not be read. Owner is an account, or amazon.
type AMI struct{ ID, Name, Owner string }

// GroupName is empty for an ECS service.
func (s Service) GroupName() string { return cmp.Or(s.Group, &Group{}).Name }

// Label is CLUSTER/SERVICE, or asg:GROUP.
func (s Service) Label() string { return s.Skip("", "").Label() }

// Skip leaves the service out.
func (s Service) Skip(code SkipCode, reason string) Skip {
	return Skip{ECS: s.ECS, ASG: s.GroupName(), Code: code, Reason: reason}
}

// Label is a service's, or codedeploy:APPLICATION/GROUP.
func (s Skip) Label() string {
	switch {
	case s.ASG != "":
		return "asg:" + s.ASG
	case s.DeploymentGroup != "":
		return "codedeploy:" + s.DeploymentGroup
	}
	return Path(s.ECS)
}

func (s Service) is(configured config.Service) bool {
	return s.GroupName() == cmp.Or(configured.ASG, &config.ASG{}).Name && Path(s.ECS) == Path(configured.ECS)
}

var notInAName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// ownName is its name in AWS, as far as a config's key can hold that.
func (s Service) ownName() string {
	return cmp.Or(s.ECS.Service, notInAName.ReplaceAllString(s.GroupName(), "-"))
}

func (e *Entry) writeGroup(p *Plan, vpc string) {
	g := e.Group
	e.write(1, "asg: {name: %s}", scalar(g.Name))
	if g.Follows != "" {
		e.flag(1, "the group follows %s of its launch template, and nothing deploys until Terraform pins it to the module's launch_template_version", g.Follows)
	}
	e.writeAMI(p.home)
	if g.UnreadProfile != "" {
		e.flag(1, "the instance profile %s could not be read; add its role", g.UnreadProfile)
	}
	e.write(1, "roles: %s", list(roleNames(e.Roles)))
	if vpc != "" && e.Placement.VPC != vpc && !e.isWorker() {
		e.flag(1, "its instances are in %s and network is in %s; connect the two", e.Placement.VPC, vpc)
	}
	switch {
	case p.file.defaultChecks && e.isWorker():
		e.flag(1, "it has no target group, so it is spared the checks under defaults; if they suit it, remove the next line and add asg.port")
		e.write(1, "checks: []")
	case p.file.defaultChecks:
		e.lines = append(e.lines, comment(1, "Its checks are those under defaults.")...)
	case e.isWorker():
		e.lines = append(e.lines, comment(1, "With no checks, a release passes once its instances run. Checks would call asg.port, or a function of yours.")...)
	default:
		e.writeChecks()
	}
}

func (e *Entry) writeAMI(home Home) {
	ami := e.Group.AMI
	if ami.Name == "" {
		e.flag(1, "its AMI, %s, could not be read; add ami: {name: PATTERN} to say which AMIs deploy", ami.ID)
		return
	}
	e.flag(1, "the ami pattern is a guess from the live AMI, %s; the newest AMI that matches will deploy, so narrow it if other builds have such names", ami.Name)
	owner := "self"
	if ami.Owner != home.Account {
		owner = ami.Owner
		e.flag(1, "that AMI is owned by %s, whose every new one would deploy; remove ami if only your own changes should", owner)
	}
	e.write(1, "ami: {name: %s, owners: %s}", scalar(amiPattern(ami.Name)), list([]string{owner}))
}

var (
	nameWord = regexp.MustCompile(`x86_64|[A-Za-z0-9]+`)
	// changing is a version, a date, a build's number or a commit.
	changing = regexp.MustCompile(`^([vV]?[0-9].*|[0-9a-f]{7,})$`)
	starRun  = regexp.MustCompile(`\*([^A-Za-z0-9]*\*)+`)
)

// amiPattern has a * for each part of a name that is likely to differ in the next build.
func amiPattern(name string) string {
	pattern := starRun.ReplaceAllString(nameWord.ReplaceAllStringFunc(name, func(word string) string { return changing.ReplaceAllString(word, "*") }), "*")
	switch {
	case !nameWord.MatchString(pattern):
		// It would match every AMI of that owner.
		return name
	case pattern == name:
		return name + "*"
	}
	return pattern
}

func (e Entry) groupModule(installation string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "module %s {\n  source = \"../cutover/terraform/asg\"\n\n", hclString(e.Module()))
	if installation != "cutover" {
		fmt.Fprintf(&out, "  name             = %s\n", hclString(installation))
	}
	fmt.Fprintf(&out, "  service          = %s\n  initial_image_id = %s\n  initial_version  = \"%d\"\n}\n", hclString(e.Name), hclString(e.Group.AMI.ID), e.Group.Version)
	return out.String()
}

// groupEdits takes a module's label. A test keeps it true to examples/asg.
const groupEdits = `In aws_launch_template:

    image_id = module.%[1]s.template_image_id

    tags = { "cutover:template" = "true" }

In the launch_template block of aws_autoscaling_group:

    version = module.%[1]s.launch_template_version

In the module, so that the group can be created anew, with your template's name:

    initial_version = aws_launch_template.web.latest_version

Remove any instance_refresh block, and take image_id and launch_template out of
ignore_changes. Then add these, with names of their own and your group in place
of web. Without the second, the guard takes every apply for a change to the group.

    resource "aws_autoscaling_lifecycle_hook" "checks" {
      autoscaling_group_name = aws_autoscaling_group.web.name
      name                   = module.%[1]s.lifecycle_hook.name
      lifecycle_transition   = module.%[1]s.lifecycle_hook.lifecycle_transition
      default_result         = module.%[1]s.lifecycle_hook.default_result
      heartbeat_timeout      = module.%[1]s.lifecycle_hook.heartbeat_timeout
    }

    data "aws_lambda_invocation" "settled" {
      function_name = module.%[1]s.settled.function_name
      input         = module.%[1]s.settled.input
      depends_on    = [aws_autoscaling_group.web]
    }
`
