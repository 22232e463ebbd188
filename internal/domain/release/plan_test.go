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
		"those named, whatever they ran":          {[]config.Image{watching("api", "stub")}, []string{pinned("v1"), dualStack + ":v1", namesake, pinned("v2")}},
		"those of two rules for one tag":          {[]config.Image{watching("api", "app"), watching("api", "stub")}, []string{pinned("v2"), dualStack + ":v1", namesake, pinned("v2")}},
	} {
		t.Run(name, func(t *testing.T) {
			w := installed(t, containers...)
			w.service.Images = c.rules
			w.starts(w.push("v2"), c.want...)
		})
	}
}

func TestTwoRepositories(t *testing.T) {
	begin := func(t *testing.T) *world {
		w := unseen(t, Container{Name: "app", Image: pinned("v1")}, Container{Name: "proxy", Image: registry + "proxy"})
		w.service.Images = append(w.service.Images, watching("proxy"))
		w.running = map[string]string{"app": digest("v1"), "proxy": digest("p1")}
		w.pushTo("proxy", "p2")
		w.waits(nil, reason.FirstSeen)
		return w
	}
	t.Run("ship together", func(t *testing.T) {
		w := begin(t)
		w.pushTo("proxy", "p3")
		w.starts(w.push("v2"), pinned("v2"), registry+"proxy@sha256:p3")
	})
	t.Run("one's release brings in nothing that the other's tag names", func(t *testing.T) {
		w := begin(t)
		w.starts(w.push("v2"), pinned("v2"), registry+"proxy@sha256:p1")
	})
	t.Run("nor an image that was superseded in the same look", func(t *testing.T) {
		w := begin(t)
		w.pushTo("proxy", "p3")
		w.deploy("by hand", w.register(Container{Name: "app", Image: pinned("v1")}, Container{Name: "proxy", Image: registry + "proxy@sha256:p0"}))
		w.succeed()
		w.starts(w.push("v2"), pinned("v2"), registry+"proxy@sha256:p0")
	})
}

func TestTemplates(t *testing.T) {
	for name, story := range map[string]func(*world){
		"one rolls out by itself, once, with the live image": func(w *world) {
			w.template("older")
			w.template("new")
			w.starts(nil, pinned("v1"), "new")
			w.rests(reason.Deploying)
			w.succeed()
			w.rests(reason.UpToDate)
			w.starts(w.push("v2"), pinned("v2"), "new")
			w.history("template api:3 succeeded")
		},
		"one ships with the waiting image": func(w *world) {
			w.template("new")
			w.starts(w.push("v2"), pinned("v2"), "new")
			w.succeed()
			w.rests(reason.UpToDate)
			w.history("v2 and template api:2 succeeded")
		},
		"an untagged revision is never picked up": func(w *world) {
			w.register(Container{Name: "app", Image: "experiment"})
			w.rests(reason.FirstSeen)
			w.starts(w.push("v2"), pinned("v2"))
		},
		"the newest revision may get its tag later": func(w *world) {
			revision := w.register(Container{Name: "app", Image: pinned("v0")}, Container{Name: "sidecar", Image: "new"})
			w.rests(reason.FirstSeen)
			w.templates = []int{revision.Number}
			w.starts(nil, pinned("v1"), "new")
		},
		"one that a push's copy overtakes is not lost": func(w *world) {
			plan := w.claims(w.push("v2"), pinned("v2"))
			w.template("new")
			w.deploy(plan.Description(), w.register(plan.Containers()...))
			w.rests(reason.GroupBusy)
			w.succeed()
			w.starts(nil, pinned("v2"), "new")
		},
		"a failed one poisons no hotfix, and can be replaced": func(w *world) {
			w.template("bad")
			w.starts(nil, pinned("v1"), "bad")
			w.fail()
			w.rests(reason.DeploymentFailed)
			w.starts(w.push("v2"), pinned("v2"))
			w.succeed()
			w.template("mended")
			w.starts(nil, pinned("v2"), "mended")
		},
		"one that failed beside an image gets one try alone, after any push": func(w *world) {
			w.template("bad")
			w.starts(w.push("v2"), pinned("v2"), "bad")
			w.fail()
			w.starts(w.push("v3"), pinned("v3"))
			w.succeed()
			w.starts(nil, pinned("v3"), "bad")
			w.fail()
			w.rests(reason.DeploymentFailed)
		},
		"one that AWS refuses holds up no push": func(w *world) {
			w.template("bad")
			w.failStart(w.claims(w.push("v2"), pinned("v2"), "bad"), reason.StartRefused)
			w.starts(nil, pinned("v2"))
		},
		"a later hotfix supersedes none": func(w *world) {
			w.template("new")
			w.hotfix()
			w.succeed()
			w.starts(nil, pinned("hotfix"), "new")
		},
		"nor does one that follows its failure beside an image": func(w *world) {
			w.template("new")
			w.starts(w.push("v2"), pinned("v2"), "new")
			w.fail()
			w.hotfix()
			w.succeed()
			w.starts(nil, pinned("hotfix"), "new")
		},
		"one that would undo someone's later settings needs a person": func(w *world) {
			w.template("new")
			w.deploy("by hand", w.register(Container{Name: "app", Image: pinned("v1")}, Container{Name: "sidecar", Image: "theirs"}))
			w.succeed()
			w.rests(reason.TemplateNotLive)
			w.history("template api:2 superseded")
		},
		"one that follows a hotfix keeps its image": func(w *world) {
			w.hotfix()
			w.succeed()
			w.template("new")
			w.starts(nil, pinned("hotfix"), "new")
		},
	} {
		t.Run(name, func(t *testing.T) { story(installed(t)) })
	}
}

func TestATemplateOlderThanTheLiveRevisionAtFirstSightNeverShips(t *testing.T) {
	w := unseen(t)
	w.template("old")
	w.hotfix()
	w.succeed()
	w.waits(nil, reason.FirstSeen)
	w.rests(reason.TemplateNotLive)
}

func TestATemplateNeverBringsBackAFailedImageByItsTag(t *testing.T) {
	w := installed(t, Container{Name: "app", Image: registry + "api:latest"})
	w.running = map[string]string{"app": digest("v1")}
	w.template("new")
	w.starts(w.push("v2"), pinned("v2"), "new")
	w.fail()
	w.starts(nil, pinned("v1"), "new")
}
