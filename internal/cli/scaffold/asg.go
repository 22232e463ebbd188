package scaffold

import "regexp"

func (e *Entry) writeASG(p *Proposal, vpc string) {
	g := e.ASG
	e.write(1, "asg: {name: %s}", scalar(g.Name))
	if g.VersionAlias != "" {
		e.flagForReview(1, "the group follows %s of its launch template, and nothing deploys until Terraform pins it to the module's launch_template_version", g.VersionAlias)
	}
	e.writeAMI(p.location)
	if g.UnreadProfile != "" {
		e.flagForReview(1, "the instance profile %s could not be read; add its role", g.UnreadProfile)
	}
	e.write(1, "roles: %s", flowList(roleNames(e.Roles)))
	if !e.writeNetwork(p) && vpc != "" && e.Placement.VPC != vpc && !e.isWorker() {
		e.flagForReview(1, "its instances are in %s and network is in %s; connect the two", e.Placement.VPC, vpc)
	}
	switch {
	case p.file.hasDefaultChecks && e.isWorker():
		e.flagForReview(1, "it has no target group, so it is spared the checks under defaults; if they suit it, remove the next line and add asg.port")
		e.write(1, "checks: []")
	case p.file.hasDefaultChecks:
		e.note("Its checks are those under defaults.")
	case e.isWorker():
		e.note("With no checks, a release passes once its instances run. Checks would call asg.port, or a function of yours.")
	default:
		e.writeChecks()
	}
}

func (e *Entry) writeAMI(location Location) {
	ami := e.ASG.AMI
	if ami.Name == "" {
		e.flagForReview(1, "its AMI, %s, could not be read; add ami: {name: PATTERN} to say which AMIs deploy", ami.ID)
		return
	}
	e.flagForReview(1, "the ami pattern is a guess from the live AMI, %s; the newest AMI that matches will deploy, so narrow it if other builds have such names", ami.Name)
	owner := "self"
	if ami.Owner != location.Account {
		owner = ami.Owner
		e.flagForReview(1, "that AMI is owned by %s, whose every new one would deploy; remove ami if only your own changes should", owner)
	}
	e.write(1, "ami: {name: %s, owners: %s}", scalar(amiPattern(ami.Name)), flowList([]string{owner}))
}

var (
	nameWord = regexp.MustCompile(`x86_64|[A-Za-z0-9]+`)
	// buildSpecificWord matches a version, a date, a build number or a commit hash.
	buildSpecificWord = regexp.MustCompile(`^([vV]?[0-9].*|[0-9a-f]{7,})$`)
	starRun           = regexp.MustCompile(`\*([^A-Za-z0-9]*\*)+`)
)

// amiPattern replaces with * each part of an AMI's name that is likely to differ in the next build.
func amiPattern(name string) string {
	pattern := starRun.ReplaceAllString(nameWord.ReplaceAllStringFunc(name, func(word string) string { return buildSpecificWord.ReplaceAllString(word, "*") }), "*")
	switch {
	case !nameWord.MatchString(pattern):
		// A pattern with no word left would match every AMI of the owner.
		return name
	case pattern == name:
		return name + "*"
	}
	return pattern
}
