package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/event"
)

// editable is a service on any platform, whose template has two settings that a test can tell apart.
type editable struct {
	*harness.Harness
	// apply makes a template as Terraform would, and returns its number. An empty value leaves a setting out.
	apply func(first, second string) int
	// live returns the two settings and the version that serve.
	live func() string
	// push returns the name by which a person would deploy the version.
	push func(version string) string
	// field is how messages name the first setting.
	field string
}

func onEveryPlatform(t *testing.T, test func(*testing.T, editable)) {
	t.Parallel()
	for name, build := range map[string]func(*harness.Harness) editable{
		"CodeDeploy": func(r *harness.Harness) editable {
			return editableTasks(r, install(r, fixtures.Spec{}, harness.Settings))
		},
		"blue-green": func(r *harness.Harness) editable {
			return editableTasks(r, installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN"}, harness.ECSControllerSettings))
		},
		"a rolling update": func(r *harness.Harness) editable {
			return editableTasks(r, install(r, rolling, harness.ECSControllerSettings))
		},
		"a group": func(r *harness.Harness) editable { return editableGroup(installGroup(r, hooked, groupSettings)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, build(harness.New(t, fakeaws.Options{})))
		})
	}
}

func versionOf(images map[string]string, image string) string {
	for version, other := range images {
		if other == image {
			return version
		}
	}
	return image
}

func editableTasks(r *harness.Harness, api *harness.Service) editable {
	return editable{
		Harness: r, field: "containerDefinitions[app].environment[FIRST].value",
		push: func(version string) string {
			api.PushProgram(version, sandbox.Shop(version), "latest", version)
			return version
		},
		apply: func(first, second string) int {
			return int(r.TaskDefinition(r.Register("api", func(c *types.ContainerDefinition) {
				c.Image, c.Environment = new(api.URI+":v1"), nil
				for name, value := range map[string]string{"FIRST": first, "SECOND": second} {
					if value != "" {
						c.Environment = append(c.Environment, types.KeyValuePair{Name: &name, Value: &value})
					}
				}
			}, templateTag)).TaskDefinition.Revision)
		},
		live: func() string {
			app, values := r.TaskDefinition(r.Record("api").TaskDefinitionARN).TaskDefinition.ContainerDefinitions[0], map[string]string{}
			for _, variable := range app.Environment {
				values[*variable.Name] = *variable.Value
			}
			return fmt.Sprint(values["FIRST"], "/", values["SECOND"], "/", versionOf(api.Images, *app.Image))
		},
	}
}

func editableGroup(g *group) editable {
	client := ec2.NewFromConfig(g.User)
	return editable{
		Harness: g.Harness, field: "KeyName",
		push: func(version string) string { g.build(version, sandbox.Shop(version)); return g.amis[version] },
		apply: func(first, second string) int {
			data := &ec2types.RequestLaunchTemplateData{}
			if first != "" {
				data.KeyName = &first
			}
			if second != "" {
				data.KernelId = &second
			}
			data.ImageId = new(g.amis["v1"])
			out, err := client.CreateLaunchTemplateVersion(g.T.Context(), &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateId: &g.LaunchTemplateID, SourceVersion: new("1"), LaunchTemplateData: data})
			g.Must(err)
			return int(*out.LaunchTemplateVersion.VersionNumber)
		},
		live: func() string {
			out, err := client.DescribeLaunchTemplateVersions(g.T.Context(), &ec2.DescribeLaunchTemplateVersionsInput{
				LaunchTemplateId: &g.LaunchTemplateID, Versions: []string{g.Record("api").LaunchTemplateVersion},
			})
			g.Must(err)
			data := out.LaunchTemplateVersions[0].LaunchTemplateData
			return fmt.Sprint(aws.ToString(data.KeyName), "/", aws.ToString(data.KernelId), "/", versionOf(g.amis, *data.ImageId))
		},
	}
}

// rest lets all that is going to happen happen.
func rest(r *harness.Harness) {
	for range 2 {
		r.Sweep()
		r.AdvanceUntilIdle()
	}
}

// says fails the test unless the stored status has the code and every part.
func says(r *harness.Harness, code reason.Code, parts ...string) {
	r.T.Helper()
	if got := stateOf(r).Status; got.Code != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.Text, part) }) {
		r.T.Errorf("the status is %+v, want %s with %q", got, code, parts)
	}
}

// eventsWith returns the events that have a reason code.
func eventsWith(r *harness.Harness, code reason.Code) []event.Release {
	return slices.DeleteFunc(releaseEvents(r), func(e event.Release) bool { return e.Code != string(code) })
}

func (e editable) serves(want string) {
	e.T.Helper()
	if rest(e.Harness); e.live() != want {
		e.T.Errorf("%s serves, want %s; the status is %v", e.live(), want, stateOf(e.Harness).Status)
	}
}

func TestAManualDeploymentOfAnImageLeavesAnEditWaiting(t *testing.T) {
	onEveryPlatform(t, func(_ *testing.T, e editable) {
		order(e.Harness, trigger.Command{Op: "hold"}, true)
		e.apply("one", "")
		order(e.Harness, trigger.Command{Op: "deploy", Image: e.push("v3")}, true)
		order(e.Harness, trigger.Command{Op: "resume"}, true)
		e.serves("one//v3")
		says(e.Harness, reason.UpToDate)
	})
}

func TestSomeoneElsesDeploymentOfAnImageLeavesAnEditWaiting(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	e := editableTasks(r, api)
	order(r, trigger.Command{Op: "hold"}, true)
	e.apply("one", "")
	r.Sweep()
	api.PushProgram("v3", sandbox.Shop("v3"), "v3")
	r.Register("api", func(c *types.ContainerDefinition) { c.Environment = nil })
	r.DeployByHand("api", api.Images["v3"])
	e.serves("//v3")
	order(r, trigger.Command{Op: "resume"}, true)
	e.serves("one//v3")
}

func TestAnEditThatWasRolledBackNeedsAPersonAndNeverComesBackUnasked(t *testing.T) {
	onEveryPlatform(t, func(t *testing.T, e editable) {
		number := e.apply("s3cret", "")
		e.serves("s3cret//v1")
		order(e.Harness, trigger.Command{Op: "rollback"}, true)
		e.serves("//v1")
		says(e.Harness, reason.TemplateNotLive, e.field, "Revert the code", "cutover deploy api --", " "+strconv.Itoa(number)+";", "operator rolled back release 1")
		if told := eventsWith(e.Harness, reason.TemplateNotLive); len(told) != 1 || told[0].State != event.Stuck || strings.Contains(fmt.Sprint(told, stateOf(e.Harness)), "s3cret") {
			t.Errorf("want one event, and the value nowhere; got %+v", told)
		}

		// An unrelated edit still holds the value, and holds up no image.
		e.apply("s3cret", "two")
		e.push("v2")
		e.serves("//v2")
		says(e.Harness, reason.TemplateNotLive, e.field)

		e.apply("", "two")
		e.serves("/two/v2")
		says(e.Harness, reason.UpToDate)

		// Once the code has let go of it, the same value is a new edit.
		e.apply("s3cret", "two")
		e.serves("s3cret/two/v2")
	})
}

func TestBothWaysOutOfARolledBackEditEndTheProblem(t *testing.T) {
	onEveryPlatform(t, func(t *testing.T, e editable) {
		number := e.apply("one", "")
		rest(e.Harness)
		order(e.Harness, trigger.Command{Op: "rollback"}, true)
		rest(e.Harness)
		order(e.Harness, trigger.Command{Op: "deploy", TaskDefinition: number}, true)
		e.serves("one//v1")
		says(e.Harness, reason.UpToDate)

		order(e.Harness, trigger.Command{Op: "rollback"}, true)
		rest(e.Harness)
		e.apply("", "")
		e.serves("//v1")
		deployed := slices.DeleteFunc(e.History("api"), func(r release.Release) bool { return r.DeploymentID == "" })
		if state := stateOf(e.Harness); len(state.Problems) > 0 || state.Status.NeedsPerson() || len(deployed) != 4 {
			t.Errorf("after the revert there were %d deployments, and the status is %v with %v", len(deployed), state.Status, state.Problems)
		}
	})
}

func TestATemplateThatChangesNothingNeverDeploys(t *testing.T) {
	onEveryPlatform(t, func(t *testing.T, e editable) {
		e.apply("one", "two")
		e.push("v2")
		e.serves("one/two/v2")
		before := len(eventsWith(e.Harness, reason.Deploying))
		e.apply("one", "two")
		e.serves("one/two/v2")
		if says(e.Harness, reason.UpToDate); len(eventsWith(e.Harness, reason.Deploying)) != before {
			t.Error("a deployment started")
		}
	})
}

func TestALaterTemplateThatHoldsAChangeWhichFailedAloneWaits(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	e := editableTasks(r, api)
	r.Install(harness.Settings + "    checks: [{path: /, body_contains: never}]\n")
	e.apply("bad", "")
	rest(r)
	says(r, reason.DeploymentFailed, "environment[FIRST].value", "api:1", "still serves")
	e.apply("bad", "two")
	rest(r)
	r.Outcomes("api", release.Failed, release.Skipped)
	api.IsLive("v1", api.A)
}

func TestEveryEditThatARollbackGoesBackPastWaitsForAPerson(t *testing.T) {
	for name, back := range map[string][]trigger.Command{
		"at once":                {{Op: "rollback", TaskDefinition: 1}},
		"step by step":           {{Op: "rollback"}, {Op: "rollback"}},
		"by an earlier revision": {{Op: "deploy", TaskDefinition: 3}, {Op: "deploy", TaskDefinition: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			e := editableTasks(installed(t, fixtures.Spec{}, harness.Settings))
			for _, value := range []string{"bad", "worse"} {
				e.apply(value, "")
				rest(e.Harness)
			}
			for _, command := range back {
				order(e.Harness, command, true)
				rest(e.Harness)
			}
			e.apply("bad", "two")
			e.serves("//v1")
			says(e.Harness, reason.TemplateNotLive, e.field)
		})
	}
}

func TestATemplateThatChangesNothingHidesNoFailure(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings+harness.Checks)
	api.PushProgram("bad", sandbox.BrokenShop("bad"), "bad")
	order(r, trigger.Command{Op: "deploy", Image: "bad"}, true)
	rest(r)
	editableTasks(r, api).apply("", "")
	rest(r)
	says(r, reason.DeploymentFailed)
}
