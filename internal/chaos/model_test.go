package chaos

import (
	"fmt"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/imageref"
	"github.com/cutover/cutover/internal/release"
)

const (
	serviceName = "web"
	movingTag   = "live"
	revisionARN = "arn:aws:ecs:eu-west-1:111122223333:task-definition/web:"
	imagePrefix = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/web@"
)

var (
	repository = imageref.Repository{Account: "111122223333", Region: "eu-west-1", Name: "web"}
	groupARNs  = []string{"arn:aws:elasticloadbalancing:::targetgroup/blue/1", "arn:aws:elasticloadbalancing:::targetgroup/green/2"}
)

// cloud is ECR, ECS, CodeDeploy and the load balancer, for one service.
type cloud struct {
	tags        []release.Candidate
	pushedAt    map[string]time.Time
	badImages   map[string]bool
	badSettings map[int]bool
	revisions   []revision

	rollouts []*rollout
	// sets is by target group. Primary and routed each name one of the two.
	sets            [2]*taskSet
	primary, routed int
	// occupant is the running deployment, or the failed one whose rollback has yet to appear.
	occupant *rollout
}

type revision struct {
	content
	registered time.Time
	template   bool
}

type taskSet struct {
	deploymentID string
	revision     int
}

// rollout is a deployment, in the journal's terms and in CodeDeploy's.
type rollout struct {
	*deployment
	info release.Deployment
	// home is the target group that had the traffic before it.
	home int
}

func (w *world) register(c content, template bool) int {
	w.revisions = append(w.revisions, revision{c, w.Now(), template})
	return len(w.revisions)
}

func (w *world) describe(number int) release.Revision {
	if number < 1 || number > len(w.revisions) {
		return release.Revision{}
	}
	r := w.revisions[number-1]
	return release.Revision{
		ID: revisionARN + strconv.Itoa(number), Family: serviceName, Number: number, NetworkMode: "awsvpc", Registered: r.registered,
		Containers: []release.Container{{Name: "app", Image: imagePrefix + r.image, Ports: []int{80}}},
	}
}

func (w *world) open(description string, runs content) *rollout {
	id := fmt.Sprintf("d-%03d", len(w.rollouts)+1)
	r := &rollout{&deployment{id: id, created: w.now, runs: runs}, release.Deployment{ID: id, Description: description, Created: w.Now()}, w.primary}
	w.rollouts, w.deployments, w.occupant = append(w.rollouts, r), append(w.deployments, r.deployment), r
	w.note("deployment", id, description, imageref.Short(runs.image), strconv.Itoa(runs.settings))
	w.changed()
	return r
}

// create starts a deployment. A bad one fails either before or after it gets the traffic.
func (w *world) create(description string, number int, by *claim, doomed bool) (string, error) {
	if w.occupant != nil {
		w.reach("start in a busy group")
		return "", fault.ErrBusy
	}
	r := w.open(description, w.revisions[number-1].content)
	r.claim, r.revision, w.sets[1-r.home] = by, number, &taskSet{r.id, number}
	doomed = doomed || w.badImages[r.runs.image] || w.badSettings[r.runs.settings]
	then := func(least, most time.Duration, do func()) {
		w.after(w.between(least, most), func() {
			if r.ended == 0 {
				do()
			}
		})
	}
	then(10*time.Second, 40*time.Second, func() {
		if doomed && w.chance(.5) {
			w.fail(r)
			return
		}
		r.shifted, w.routed, w.primary = w.now, 1-r.home, 1-r.home
		w.deliver(w.refreshRecord)
		then(time.Second, 30*time.Second, func() {
			if doomed {
				w.fail(r)
			} else {
				w.succeed(r, 1-r.home)
			}
		})
	})
	return r.id, nil
}

func (w *world) succeed(r *rollout, group int) {
	r.ended, r.succeeded, r.info.Status, r.info.Ended = w.now, true, release.DeploymentSucceeded, w.Now()
	w.sets[1-group], w.primary, w.routed, w.occupant = nil, group, group, nil
	w.note("succeeded", r.id)
	w.changed()
}

func (w *world) fail(r *rollout) {
	r.ended, r.info.Status, r.info.Ended, r.info.RollbackDue = w.now, release.DeploymentFailed, w.Now(), true
	w.note("failed", r.id)
	w.changed()
	w.after(w.between(0, 10*time.Second), func() {
		undo := w.open("", w.revisions[w.sets[r.home].revision-1].content)
		undo.undoes, undo.info.Rollback, r.info.RollbackDue, r.info.RollbackID = true, true, false, undo.id
		w.after(w.between(2*time.Second, 15*time.Second), func() { w.succeed(undo, r.home) })
	})
}
