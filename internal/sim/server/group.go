package server

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/server/fakeapp"
)

func (p *Server) createGroup(ctx context.Context, service *Service, balancers names) (string, error) {
	c := service.config
	if p.oneAddress {
		return "", fmt.Errorf("each instance of %s needs a loopback address of its own, and this system has only 127.0.0.1; leave the service out of a copy of the config", service.Name)
	}
	service.DeployedBy = "Instance refresh"
	if p.config.NetworkOf(c) == nil && c.MakesRequests() {
		service.note(`With no "network", the hook can't reach an instance, so its releases will be refused.`)
	}
	rule := cmp.Or(c.AMI, &config.AMI{Name: "unwatched-*", Owners: []string{"self"}})
	// A pattern with no wildcard has only one name, which is kept for the first push.
	name := "before-" + service.Name
	if strings.ContainsAny(rule.Name, "*?") {
		name = cmp.Or(p.nextAMI(rule.Name), name)
	}
	ami, err := p.registerAMI(service, rule, name, Good)
	if err != nil {
		return "", err
	}
	// It also names the launch template, which takes no fewer than three characters.
	stem := balancerName(service.Name)
	if len(stem) < 3 {
		stem += "-asg"
	}
	group, err := fixtures.CreateGroup(ctx, p.box.User, fixtures.GroupSpec{
		Name: balancers.take(stem), GroupName: c.ASG.Name, AMI: ami, Desired: new(int32(2)),
		HealthCheck:  fixtures.HealthCheck{Path: service.program.HealthPath + "?" + askedOf + "=" + service.Name},
		EditTemplate: func(data *ec2types.RequestLaunchTemplateData) { data.IamInstanceProfile = p.profile(c.Roles) },
	})
	if err != nil {
		return "", err
	}
	return group.ListenerARN, nil
}

// profile is named after a role that may be passed. A simulated profile can't hold one with a path, or another account's.
func (p *Server) profile(allowed []string) *ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest {
	for _, entry := range allowed {
		if _, role := p.roles([]string{entry}); strings.HasSuffix(*role, p.Account()+":role/"+path.Base(*role)) {
			return &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(path.Base(*role))}
		}
	}
	return nil
}

// attachLaunchHooks comes after the stack, or the first instances would wait out the heartbeat.
func (p *Server) attachLaunchHooks(ctx context.Context) error {
	for _, c := range p.config.ServicesOn(config.PlatformASG) {
		_, err := autoscaling.NewFromConfig(p.box.User).PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
			AutoScalingGroupName: &c.ASG.Name, LifecycleHookName: new(install.LaunchHook(p.config.Name)), LifecycleTransition: new("autoscaling:EC2_INSTANCE_LAUNCHING"),
			DefaultResult: new("CONTINUE"), HeartbeatTimeout: new(int32(install.Heartbeat.Seconds())),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// groupInstance tries those that wait for the hook first, since only they are checked.
func (p *Server) groupInstance(ctx context.Context, service *Service, wanted func(task) bool) (in fakeapp.Instance, found bool, _ error) {
	client, name := autoscaling.NewFromConfig(p.box.User), service.config.ASG.Name
	groups, err := client.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	if err != nil || len(groups.AutoScalingGroups) == 0 {
		return in, false, err
	}
	var ids []string
	for _, instance := range groups.AutoScalingGroups[0].Instances {
		if strings.HasPrefix(string(instance.LifecycleState), "Pending") {
			ids = slices.Insert(ids, 0, aws.ToString(instance.InstanceId))
		} else {
			ids = append(ids, aws.ToString(instance.InstanceId))
		}
	}
	instances, err := ec2.New(p.box.User).Instances(ctx, ids)
	if err != nil {
		return in, false, err
	}
	refreshes, err := client.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &name})
	if err != nil {
		return in, false, err
	}
	var refresh string
	if len(refreshes.InstanceRefreshes) > 0 {
		refresh = aws.ToString(refreshes.InstanceRefreshes[0].InstanceRefreshId)
	}
	i := slices.IndexFunc(ids, func(id string) bool {
		return wanted(task{places: []string{instances[id].Address}, deployment: refresh})
	})
	if i < 0 {
		return in, false, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	ami := instances[ids[i]].Image
	return fakeapp.Instance{
		Variables: smoke.Variables{DeploymentID: refresh, ImageDigest: ami, Secrets: p.secrets[service.Name]},
		Version:   service.Name + " " + p.builds[ami].version, Bad: p.builds[ami].quality == Bad,
	}, true, nil
}
