package autoscaling

import (
	"context"
	"errors"

	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// Snapshots implements platform.Platform. The AMI comes with the version, so it is never left out.
// It reads the refreshes before the groups. The other way round, one that ended in between would leave
// the record steady on the version that it had just replaced.
func (p *Platform) Snapshots(ctx context.Context, services []config.Service, _ bool) (map[string]routing.Snapshot, error) {
	refreshes, unread := parallel.Gather(services, func(service config.Service) (map[string][]refresh, error) {
		own, err := p.refreshes(ctx, service)
		if err != nil {
			return nil, err
		}
		return map[string][]refresh{service.Name: own}, nil
	})
	groups, err := p.groups(ctx, services)
	if err != nil {
		return nil, err
	}
	snapshots, err := parallel.Gather(services, func(service config.Service) (map[string]routing.Snapshot, error) {
		g := groups[service.ASG.Name]
		own, read := refreshes[service.Name]
		if g == nil || !read {
			return nil, nil
		}
		s, err := p.snapshot(ctx, g, own)
		return map[string]routing.Snapshot{service.Name: s}, err
	})
	return snapshots, errors.Join(unread, err)
}

func (p *Platform) snapshot(ctx context.Context, g *Group, refreshes []refresh) (routing.Snapshot, error) {
	var live, latest *ec2.Version
	own := g.version()
	if own.template() != "" {
		err := parallel.Do(
			func() (err error) { live, err = p.ec2.Version(ctx, own.template(), own.version); return err },
			func() (err error) { latest, err = p.ec2.Version(ctx, own.template(), "$Latest"); return err })
		if err != nil {
			return routing.Snapshot{}, err
		}
	}
	instances := routing.TaskSet{GroupARN: g.TargetGroup(), Primary: true}
	s := routing.Snapshot{Exists: true, SingleTargetGroup: true, LaunchTemplate: &routing.LaunchTemplate{}}
	if live != nil && latest != nil {
		s.LaunchTemplate = &routing.LaunchTemplate{Version: live.Number, Image: live.Image, LatestImage: latest.Image}
		instances.Images = map[string]string{release.InstanceContainer: live.Image}
	}
	for i, r := range refreshes {
		if i == 0 && r.running() {
			s.RunningDeployment = r.id()
		} else if instances.DeploymentID == "" && r.version().is(own) {
			instances.DeploymentID = r.id()
		}
	}
	s.TaskSets = []routing.TaskSet{instances}
	return s, nil
}
