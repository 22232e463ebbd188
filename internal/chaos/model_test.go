package chaos

import (
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/imageref"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/shared/record"
)

const (
	installation = "chaos"
	serviceName  = "web"
	movingTag    = "live"
	revisionARN  = "arn:aws:ecs:eu-west-1:111122223333:task-definition/web:"
	imagePrefix  = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/web@"
)

var (
	repository = imageref.Repository{Account: "111122223333", Region: "eu-west-1", Name: "web"}
	groupARNs  = []string{"arn:aws:elasticloadbalancing:::targetgroup/blue/1", "arn:aws:elasticloadbalancing:::targetgroup/green/2"}
)

// cloud is the images and the revisions, which every platform has.
type cloud struct {
	// amis is set where those are AMIs and a launch template's versions, and not ECR's and task definitions.
	amis        bool
	tags        []release.Candidate
	pushedAt    map[string]time.Time
	badImages   map[string]bool
	badSettings map[int]bool
	revisions   []revision
}

type revision struct {
	content
	registered time.Time
	template   bool
	// mark is set on a platform that keeps it there.
	mark string
}

func (w *world) register(c content, template bool) int {
	w.revisions = append(w.revisions, revision{content: c, registered: w.Now(), template: template})
	return len(w.revisions)
}

func (w *world) describe(number int) release.Revision {
	if number < 1 || number > len(w.revisions) {
		return release.Revision{}
	}
	r := w.revisions[number-1]
	container := release.Container{Name: "app", Image: imagePrefix + r.image, Ports: []int{80}}
	if w.amis {
		container = release.Container{Name: release.Instance, Image: r.image}
	}
	return release.Revision{
		ID: revisionARN + strconv.Itoa(number), Family: serviceName, Number: number, NetworkMode: "awsvpc", Registered: r.registered,
		Containers: []release.Container{container},
	}
}

func (c *cloud) source() imageref.Repository {
	if c.amis {
		return imageref.AMIs
	}
	return repository
}

func (w *world) bad(c content) bool { return w.badImages[c.image] || w.badSettings[c.settings] }

func (w *world) images(number int) map[string]string {
	return map[string]string{"app": imagePrefix + w.revisions[number-1].image}
}

func forwardTo(group int) record.Forward {
	return record.Forward{TargetGroups: []record.TargetGroup{{ARN: groupARNs[group], Name: []string{"blue", "green"}[group], Weight: 1}}}
}

func (w *world) steadyOn(number, active, serviceGroup int, forward string) routes {
	return routes{"steady", groupARNs[active], groupARNs[serviceGroup], forward, revisionARN + strconv.Itoa(number), w.revisions[number-1].image, ""}
}
