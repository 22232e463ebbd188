package autoscaling

import (
	"context"

	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/ec2"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/shared/config"
)

// Snapshots implements platforms.Platform. The AMI comes with the version, so it is never left out.
func (p *Platform) Snapshots(ctx context.Context, services []config.Service, _ bool) (map[string]routing.Snapshot, error) {
	groups, err := p.groups(ctx, services)
	if err != nil {
		return nil, err
	}
	return parallel.Gather(services, func(service config.Service) (map[string]routing.Snapshot, error) {
		g := groups[service.ASG.Name]
		if g == nil {
			return nil, nil
		}
		s, err := p.snapshot(ctx, service, g)
		return map[string]routing.Snapshot{service.Name: s}, err
	})
}

func (p *Platform) snapshot(ctx context.Context, service config.Service, g *group) (routing.Snapshot, error) {
	var (
		refreshes    []refresh
		live, latest *ec2.Version
	)
	own := g.pin()
	reads := []func() error{func() (err error) { refreshes, err = p.refreshes(ctx, service); return err }}
	if own.template() != "" {
		reads = append(reads,
			func() (err error) { live, err = p.ec2.Version(ctx, own.template(), own.version); return err },
			func() (err error) { latest, err = p.ec2.Version(ctx, own.template(), "$Latest"); return err })
	}
	if err := parallel.Do(reads...); err != nil {
		return routing.Snapshot{}, err
	}
	instances := routing.TaskSet{GroupARN: g.targetGroup(), Primary: true}
	s := routing.Snapshot{Exists: true, Unshifted: true, Launches: &routing.Launches{}}
	if live != nil && latest != nil {
		s.Launches = &routing.Launches{Version: live.Number, Image: live.Image, LatestImage: latest.Image}
		instances.Images = map[string]string{release.Instance: live.Image}
	}
	for i, r := range refreshes {
		if i == 0 && r.running() {
			s.RunningDeployment = r.id()
		} else if instances.DeploymentID == "" && r.pin().is(own) {
			instances.DeploymentID = r.id()
		}
	}
	s.TaskSets = []routing.TaskSet{instances}
	return s, nil
}
