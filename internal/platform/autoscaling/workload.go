package autoscaling

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/ownertoken"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/diff"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// workload is a group as Observe found it.
type workload struct {
	*Platform
	config    release.Service
	group     *Group
	refreshes []refresh
	// version is the one that the group launches. It is nil in a summary, and if the group has none.
	version *ec2.Version
	live    release.Live
}

func (p *Platform) summarize(c release.Service, g *Group) *workload {
	t := &workload{Platform: p, config: c, group: g}
	if g != nil {
		own := g.pin()
		t.live = release.Live{
			Exists: true, GracePeriod: g.GracePeriod(), Desired: int(aws.ToInt32(g.DesiredCapacity)), Created: aws.ToTime(g.CreatedTime).UTC(), Generation: own.id + ":" + own.version,
			Revision: release.Revision{ID: revisionID(own.id, own.number()), Family: own.name, Number: own.number()},
			Network:  release.Network{Subnets: Subnets(g.AutoScalingGroup)}, TargetGroup: g.TargetGroup(),
		}
	}
	return t
}

// Summaries implements reconcile.Platform.
func (p *Platform) Summaries(ctx context.Context, services []release.Service) (map[string]reconcile.Summary, error) {
	groups, err := p.groups(ctx, release.Configs(services))
	summaries := map[string]reconcile.Summary{}
	for _, c := range services {
		if g := groups[c.ASG.Name]; g == nil || g.pin().number() > 0 {
			summaries[c.Name] = p.summarize(c, g)
		}
	}
	return summaries, err
}

// Observe implements reconcile.Platform. It reads the refreshes before the group. The other way round,
// one that ended in between would leave us copying the version that it had just replaced.
func (p *Platform) Observe(ctx context.Context, c release.Service, options reconcile.ObserveOptions) (reconcile.Workload, error) {
	refreshes, err := p.refreshes(ctx, c.Service)
	if err != nil {
		return nil, err
	}
	g, err := p.group(ctx, c.Service)
	if err != nil {
		return nil, err
	}
	t := p.summarize(c, g)
	if t.refreshes = refreshes; g == nil {
		return t, nil
	}
	if own := g.pin(); own.template() != "" {
		if t.version, err = p.ec2.Version(ctx, own.template(), own.version); err != nil {
			return nil, err
		}
	}
	if t.live.Revision = (release.Revision{}); t.version != nil {
		t.live.Revision = revisionOf(*t.version)
	}
	t.live.Blocker = t.blocker()
	if len(refreshes) > 0 && len(refreshes[0].instancesLeftBehind(g)) > 0 {
		t.live.FailedWithoutRollback = true
		if t.live.MixedInstances, err = t.mixedInstances(ctx, refreshes[0]); err != nil {
			return nil, err
		}
	}
	t.live.Deployments, err = t.deployments(ctx, func(r refresh) bool { return r.running() || slices.Contains(options.Deployments, r.id()) })
	return t, err
}

// mixedInstances describes the instances that a failed refresh has left in service.
func (t *workload) mixedInstances(ctx context.Context, r refresh) (*reason.Reason, error) {
	if t.live.Blocker != nil {
		// There may be no one version to differ from, and no rollback could start.
		return nil, nil
	}
	left := r.pin()
	version, err := t.ec2.Version(ctx, left.template(), left.version)
	if err != nil {
		return nil, err
	}
	name := "version " + left.version
	if version != nil {
		name = fmt.Sprintf("%s (%s)", revisionOf(*version), version.Image)
	}
	return new(reason.New(reason.MixedInstances, "refresh %s ended as %s, and left %s in service on %s, which is not the live version",
		r.id(), r.Status, phrase.Count(len(r.instancesLeftBehind(t.group)), "instance"), name)), nil
}

// deployments returns the refreshes that are wanted, the oldest first.
func (t *workload) deployments(ctx context.Context, wanted func(refresh) bool) ([]release.Deployment, error) {
	var all []release.Deployment
	for i, r := range slices.Backward(t.refreshes) {
		if !wanted(r) {
			continue
		}
		own := r.deployments(t.group, t.config.Service)
		if gaveUpWaiting(own[0]) {
			own[0].ExternalCause = t.protectedProblem()
		}
		// An instance refresh has no description or tags, and Terraform would notice a token on a version. So cutover
		// creates a launch template version for each claim, and treats the first refresh to that version as its own.
		if target := r.pin(); target.number() > 0 && !slices.ContainsFunc(t.refreshes[i+1:], func(earlier refresh) bool { return earlier.pin().is(target) }) {
			version, err := t.ec2.Version(ctx, target.template(), target.version)
			if err != nil {
				return nil, err
			}
			if version != nil && t.isOurs(*version) {
				own[0].Owner = ownertoken.Owner{Installation: t.config.Installation, ClaimedAt: version.Created}
				own[0].Created = cmp.Or(own[0].Created, version.Created)
			}
		}
		all = append(all, own...)
	}
	return all, nil
}

func (t *workload) isOurs(v ec2.Version) bool {
	return v.Creator == install.DeployFunction(t.config.Installation)
}

func (t *workload) Live() release.Live { return t.live }

func (t *workload) History(ctx context.Context, since time.Time) ([]release.Deployment, error) {
	if t.group == nil {
		return nil, nil
	}
	return t.deployments(ctx, func(r refresh) bool { return r.StartTime == nil || !r.StartTime.Before(since.Truncate(time.Second)) })
}

// Family treats every version that cutover didn't create as a template.
func (t *workload) Family(ctx context.Context, above int) (release.Family, error) {
	if t.live.Revision.Number == 0 {
		return release.Family{}, nil
	}
	versions, err := t.ec2.VersionsFrom(ctx, t.group.pin().template(), min(above+1, t.live.Revision.Number))
	if err != nil || len(versions) == 0 {
		return release.Family{}, err
	}
	family := release.Family{Latest: versions[0].Number, HidesNoOps: true}
	newest := slices.IndexFunc(versions, func(v ec2.Version) bool { return v.Number > above && !t.isOurs(v) })
	if newest < 0 {
		return family, nil
	}
	template := revisionOf(versions[newest])
	template.IsTemplate = true
	sameAs := func(other pin) bool {
		return slices.ContainsFunc(versions, func(v ec2.Version) bool {
			return other.is(pin{v.TemplateID, v.TemplateName, strconv.Itoa(v.Number)}) && revisionOf(v).SettingsHash == template.SettingsHash
		})
	}
	// A template is released with the live AMI, so one that differs in nothing else has nothing to ship, unless a running
	// refresh may yet put other settings live.
	mayChange := slices.ContainsFunc(t.refreshes, func(r refresh) bool { return r.running() && r.pin() != pin{} && !sameAs(r.pin()) })
	if template.Number != t.live.Revision.Number && sameAs(t.group.pin()) && !mayChange {
		family.NoOpTemplate = &template
	} else {
		family.Template = &template
	}
	return family, nil
}

func (t *workload) Revision(ctx context.Context, name string) (release.Revision, error) {
	template, number := splitRevision(name)
	if template == "" {
		return release.Revision{}, nil
	}
	version, err := t.ec2.Version(ctx, template, number)
	if version == nil {
		return release.Revision{}, err
	}
	revision := revisionOf(*version)
	revision.IsTemplate = !t.isOurs(*version)
	return revision, nil
}

func (t *workload) Changes(plan release.Plan) ([]diff.Change, error) {
	var settings map[string]json.RawMessage
	if err := json.Unmarshal(plan.Base.Document, &settings); err != nil {
		return nil, err
	}
	settings["ImageId"] = json.RawMessage(strconv.Quote(plan.Containers()[0].Image))
	after, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	return diff.Between(t.live.Revision.Document, after, "UserData")
}

// Register creates a new version for each claim, since the version is what identifies the claim's refresh.
func (t *workload) Register(ctx context.Context, plan release.Plan) (string, error) {
	template, number := splitRevision(plan.Base.ID)
	source, err := t.ec2.Version(ctx, template, number)
	if err == nil && source == nil {
		err = fmt.Errorf("version %s of launch template %s has been deleted: %w", number, plan.Base.Family, fault.ErrNotFound)
	}
	if err != nil {
		return "", err
	}
	made, err := t.ec2.Copy(ctx, *source, plan.Containers()[0].Image, plan.Release.OwnerToken+plan.Release.Fingerprint+plan.Release.ClaimedAt.String())
	if err != nil {
		return "", err
	}
	return revisionID(source.TemplateID, made), nil
}
