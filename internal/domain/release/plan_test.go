package release

import (
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

func TestWhichContainersGetTheImage(t *testing.T) {
	const (
		dualStack = "111122223333.dkr-ecr.eu-west-1.on.aws/api"
		namesake  = "999988887777.dkr.ecr.eu-west-1.amazonaws.com/api:v1"
	)
	containers := []Container{{Name: "app", Image: pinned("v1")}, {Name: "migrate", Image: dualStack + ":v1"}, {Name: "theirs", Image: namesake}, {Name: "stub", Image: "nginx"}}
	for name, c := range map[string]struct {
		rules []config.Image
		want  []string
	}{
		"all of the repository, each on its host": {[]config.Image{watching("api")}, []string{pinned("v2"), dualStack + "@sha256:v2", namesake, "nginx"}},
		"the named containers, whatever they ran": {[]config.Image{watching("api", "stub")}, []string{pinned("v1"), dualStack + ":v1", namesake, pinned("v2")}},
		"the containers of two rules for one tag": {[]config.Image{watching("api", "app"), watching("api", "stub")}, []string{pinned("v2"), dualStack + ":v1", namesake, pinned("v2")}},
	} {
		t.Run(name, func(t *testing.T) {
			w := installed(t, containers...)
			w.service.Images = c.rules
			w.expectStart(w.push("v2"), c.want...)
		})
	}
}

func TestTwoRepositories(t *testing.T) {
	begin := func(t *testing.T) *world {
		w := beforeFirstReconcile(t, Container{Name: "app", Image: pinned("v1")}, Container{Name: "proxy", Image: registry + "proxy"})
		w.service.Images = append(w.service.Images, watching("proxy"))
		w.running = map[string]string{"app": digest("v1"), "proxy": digest("p1")}
		w.pushTo("proxy", "p2")
		w.expectStatus(nil, reason.FirstSeen)
		return w
	}
	t.Run("deploy together", func(t *testing.T) {
		w := begin(t)
		w.pushTo("proxy", "p3")
		w.expectStart(w.push("v2"), pinned("v2"), registry+"proxy@sha256:p3")
	})
	t.Run("a release of one repository leaves the other's image as it runs", func(t *testing.T) {
		w := begin(t)
		w.expectStart(w.push("v2"), pinned("v2"), registry+"proxy@sha256:p1")
	})
	t.Run("a release omits an image that was superseded in the same reconcile", func(t *testing.T) {
		w := begin(t)
		w.pushTo("proxy", "p3")
		w.deploy("by hand", w.register(Container{Name: "app", Image: pinned("v1")}, Container{Name: "proxy", Image: registry + "proxy@sha256:p0"}))
		w.succeed()
		w.expectStart(w.push("v2"), pinned("v2"), registry+"proxy@sha256:p0")
	})
}

func TestTemplates(t *testing.T) {
	for name, scenario := range map[string]func(*world){
		"a template deploys by itself, once, with the live image": func(w *world) {
			w.template("older")
			w.template("new")
			w.expectStart(nil, pinned("v1"), "new")
			w.expectStable(reason.Deploying)
			w.succeed()
			w.expectStable(reason.UpToDate)
			w.expectStart(w.push("v2"), pinned("v2"), "new")
			w.expectHistory("template api:3 succeeded")
		},
		"a template deploys with the waiting image": func(w *world) {
			w.template("new")
			w.expectStart(w.push("v2"), pinned("v2"), "new")
			w.succeed()
			w.expectStable(reason.UpToDate)
			w.expectHistory("v2 and template api:2 succeeded")
		},
		"an untagged revision is never picked up": func(w *world) {
			w.register(Container{Name: "app", Image: "experiment"})
			w.expectStable(reason.FirstSeen)
			w.expectStart(w.push("v2"), pinned("v2"))
		},
		"the newest revision may get its tag later": func(w *world) {
			revision := w.register(Container{Name: "app", Image: pinned("v0")}, Container{Name: "sidecar", Image: "new"})
			w.expectStable(reason.FirstSeen)
			w.templates = []int{revision.Number}
			w.expectStart(nil, pinned("v1"), "new")
		},
		"a template is not lost when a push registers a newer revision": func(w *world) {
			plan := w.expectClaim(w.push("v2"), pinned("v2"))
			w.template("new")
			w.deploy(plan.Description(), w.register(plan.Containers()...))
			w.expectStable(reason.GroupBusy)
			w.succeed()
			w.expectStart(nil, pinned("v2"), "new")
		},
		"a failed template is left out of the next push, and can be replaced": func(w *world) {
			w.template("bad")
			w.expectStart(nil, pinned("v1"), "bad")
			w.fail()
			w.expectStable(reason.DeploymentFailed)
			w.expectStart(w.push("v2"), pinned("v2"))
			w.succeed()
			w.template("fixed")
			w.expectStart(nil, pinned("v2"), "fixed")
		},
		"a template that failed with an image gets one try alone, after any push": func(w *world) {
			w.template("bad")
			w.expectStart(w.push("v2"), pinned("v2"), "bad")
			w.fail()
			w.expectStart(w.push("v3"), pinned("v3"))
			w.succeed()
			w.expectStart(nil, pinned("v3"), "bad")
			w.fail()
			w.expectStable(reason.DeploymentFailed)
		},
		"a template that AWS refuses blocks no push": func(w *world) {
			w.template("bad")
			w.failStart(w.expectClaim(w.push("v2"), pinned("v2"), "bad"), reason.StartRefused)
			w.expectStart(nil, pinned("v2"))
		},
		"a later hotfix supersedes no template": func(w *world) {
			w.template("new")
			w.hotfix()
			w.succeed()
			w.expectStart(nil, pinned("hotfix"), "new")
		},
		"a hotfix supersedes no template that failed with an image": func(w *world) {
			w.template("new")
			w.expectStart(w.push("v2"), pinned("v2"), "new")
			w.fail()
			w.hotfix()
			w.succeed()
			w.expectStart(nil, pinned("hotfix"), "new")
		},
		"a template that would undo someone's later settings needs a person": func(w *world) {
			w.template("new")
			w.deploy("by hand", w.register(Container{Name: "app", Image: pinned("v1")}, Container{Name: "sidecar", Image: "theirs"}))
			w.succeed()
			w.expectStable(reason.TemplateNotLive)
			w.expectHistory("template api:2 superseded")
		},
		"a template that follows a hotfix keeps the hotfix's image": func(w *world) {
			w.hotfix()
			w.succeed()
			w.template("new")
			w.expectStart(nil, pinned("hotfix"), "new")
		},
	} {
		t.Run(name, func(t *testing.T) { scenario(installed(t)) })
	}
}

func TestATemplateOlderThanTheLiveRevisionAtTheFirstReconcileNeverDeploys(t *testing.T) {
	w := beforeFirstReconcile(t)
	w.template("old")
	w.hotfix()
	w.succeed()
	w.expectStatus(nil, reason.FirstSeen)
	w.expectStable(reason.TemplateNotLive)
}

func TestATemplateNeverBringsBackAFailedImageByItsTag(t *testing.T) {
	w := installed(t, Container{Name: "app", Image: registry + "api:latest"})
	w.running = map[string]string{"app": digest("v1")}
	w.template("new")
	w.expectStart(w.push("v2"), pinned("v2"), "new")
	w.fail()
	w.expectStart(nil, pinned("v1"), "new")
}
