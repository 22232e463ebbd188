package chaos

import (
	"slices"
	"time"
)

// journal is what happened in a history, as the model saw it. It is all that the checker reads.
type journal struct {
	// unprobed has the releases that cutover put down to the probe.
	unprobed         []int
	ranked, approval bool
	freeze           span
	// untagged is set where any revision of someone else's is a template.
	untagged bool
	// opaque is set where a deployment does not say which revision it is of.
	opaque bool

	// first is what ran before the history began.
	first       content
	pushes      []*push
	templates   []template
	commands    []*command
	looks       []look
	deployments []*deployment
	applies     []*apply
	filings     []filing
	records     []recording
	notices     map[notice]bool
	channels    []string

	// outages are the table's, and tableOnly is set where the history has no other fault.
	outages   []outage
	tableOnly bool
	// silent holds the releases that were filed as hook_silent, and stopped those filed as stopped_by_person.
	silent, stopped []int

	// problems holds what the model or the product's log refused outright.
	problems []string
	// settled says that a sweep after the faults wrote nothing, with nothing under way.
	settled bool
	// alerts are the status and the problems that need a person at the end, and observed says that cutover then only observes.
	alerts   []alert
	observed bool
	// denials are when AWS refused a start, as the config had taken cutover's right to it away.
	denials []moment
	// reconfigured is when the last update of the stack ended.
	reconfigured moment
	// truth is what the last record should say.
	truth routes
}

// tableBack is when the last outage ends, or zero.
func (j *journal) tableBack() moment {
	if len(j.outages) == 0 {
		return 0
	}
	return j.outages[len(j.outages)-1].to
}

type span struct{ from, to moment }

func (s span) holds(at moment) bool { return s.from <= at && at < s.to }

// The image rules, each of which has one container. Only some services have the sidecar.
const (
	app = iota
	sidecar
)

// images has a digest for each rule, or none.
type images [2]string

// settings has two values that change apart. Each is named by the revision that brought it in, or is zero.
type settings [2]int

// content is what a revision runs.
type content struct {
	images   images
	settings settings
}

type push struct {
	at    moment
	rule  int
	image string
	rank  int
	// again is set where the image had been pushed before, and heard once its event was handled.
	again, heard bool
}

type template struct {
	at       moment
	number   int
	settings settings
}

// command is one that took effect. Repeats of it are not listed.
type command struct {
	// during runs from the look that took it in to the storing of that look.
	during         span
	op, by         string
	images         images
	emergency, now bool
	all            bool
	release        int
	// base is what the revision held that it names, or that a rollback was said to lead to. Revision is its number.
	base     content
	revision int
	// claimed has the images of the release that was starting or deploying then.
	claimed images
	// joins is set for a rollback that cutover had ordered already.
	joins bool
}

func (c *command) urgent() bool { return c.op == "rollback" || c.emergency }

// look is one that was stored.
type look struct {
	during span
	saw    images
	// busy is set where a release was starting or deploying.
	busy bool
}

// claim is what cutover said that it was starting.
type claim struct {
	during   span
	release  int
	images   images
	template int
	// ahead is how long before the look a sweep had read the tags.
	ahead time.Duration
	// observed is set where the config that it was made under says mode: observe.
	observed bool
	// urgent is set for a rollback or an emergency, and reverts for a rollback that no person ordered.
	urgent, reverts bool
}

type deployment struct {
	id             string
	created, ended moment
	// shifted is zero until it has the traffic.
	shifted   moment
	runs      content
	revision  int
	succeeded bool
	// claim is nil for someone else's, and undoes is set for the platform's own rollback.
	claim  *claim
	undoes bool
	// restarts is set where it runs the revision that was live already.
	restarts bool
	// retries is set where it runs the revision that was being rolled back, which ECS shows as it does a restart.
	retries bool
	// kept is when another replaced it that left it the traffic, and would roll back to it.
	kept moment

	// replaced is the running one that it took the place of, and reread is cutover's last read before that.
	replaced *deployment
	reread   moment

	// due is set where it has checks to pass. Asks are when cutover asked for them, and checked when they answered.
	due, passed bool
	asks        []moment
	checked     moment
	// short is for how long its checks must wait for the tasks that it succeeded without.
	short span

	// unprobed is set where it failed because its checks could not be sent.
	unprobed bool

	// byInstance is set where each instance has a verdict of its own, and passed and checked are of the first to pass.
	byInstance bool
	// lapses are when one of its instances served unchecked, or a failure stood against it.
	lapses []*span
	// emptied is when the last of its instances was replaced, and refused when a failure was first stored.
	emptied, refused moment
}

func (j *journal) deployment(id string) *deployment {
	return j.deployments[slices.IndexFunc(j.deployments, func(d *deployment) bool { return d.id == id })]
}

// apply is one that the guard let through, for as long as it could count on its lease.
type apply struct {
	during span
	// examined is when the guard began to read the service.
	examined moment
	// undid is the deployment whose revision it replaced with an older one, if it did.
	undid *deployment
}

type filing struct {
	at         moment
	release    int
	images     images
	outcome    string
	deployment string
	revision   int
	template   int
	// inDoubt is set where it was left to a person.
	inDoubt bool
}

type alert struct{ code, text string }

// routes is the part of a record that Terraform reads.
type routes struct{ status, active, serviceGroup, forward, revision, image, latest string }

// recording is a write of the record or, unless wrote, a refresh that ended well.
type recording struct {
	observed span
	wrote    bool
	says     routes
	version  int64
}

type notice struct{ channel, deployment, state string }

// Every history has the same timetable.
const (
	trafficFrom  = 10 * time.Second
	calmFrom     = 5 * time.Minute
	giveUpAt     = 2 * time.Hour
	forever      = 24 * time.Hour
	sweepEvery   = time.Minute
	checkTimeout = 30 * time.Second
	capacityWait = 10 * time.Minute
	// clockDoubt is how far apart two times may be, and cutover still not know their order.
	clockDoubt = 10 * time.Second
)
