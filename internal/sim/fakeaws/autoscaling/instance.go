package autoscaling

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

// These are the lifecycle states of an instance.
const (
	pending         = "Pending"
	pendingWait     = "Pending:Wait"
	inService       = "InService"
	standby         = "Standby"
	terminating     = "Terminating"
	terminatingWait = "Terminating:Wait"
	terminated      = "Terminated"
)

const (
	healthy     = "Healthy"
	unhealthy   = "Unhealthy"
	defaultPort = 8080
)

type instance struct {
	ID                             string `xml:"InstanceId"`
	ImageID                        string `xml:"ImageId"`
	State                          string `xml:"LifecycleState"`
	InstanceType, AvailabilityZone string
	HealthStatus                   string
	ProtectedFromScaleIn           bool
	LaunchTemplate                 *templateRef
	LaunchConfigurationName        string `xml:",omitempty"`

	ami ec2.AMI
	// program is this instance's running copy of the AMI's program. It is the zero value until the instance has booted.
	program cloud.Program
	address string
	version int
	sockets map[int]ecs.Socket
	// poweredOff is true once the EC2 instance has shut down, whether or not the group has noticed.
	poweredOff     bool
	inServiceSince time.Time
	// launchedBy is the instance refresh that was running, and had not begun to roll back, when the instance launched.
	launchedBy *refresh
	// outdated is true if the running refresh, or its rollback, has to replace the instance.
	outdated bool
	actions  []*lifecycleAction
	next     *cloud.Timer
	activity *activity
}

func (i *instance) isTerminating() bool { return strings.HasPrefix(i.State, terminating) }

// activeInstances returns the instances that count towards the desired capacity, so neither terminating nor in standby.
func (g *group) activeInstances() []*instance {
	return slices.DeleteFunc(slices.Clone(g.Instances), func(i *instance) bool { return i.isTerminating() || i.State == standby })
}

func (s *Service) setLifecycleState(g *group, i *instance, state string) {
	i.State = state
	s.notifyWatchers(g, Step{InstanceID: i.ID, ImageID: i.ImageID, State: state})
}

func (s *Service) launch(g *group) {
	i, err := s.newInstance(g)
	if err != nil {
		s.startActivity(g, "Launching a new EC2 instance.  Status Reason: "+errorMessage(err), "capacity was short").end(s.now(), "Failed", errorMessage(err))
		s.launchFailed(g, "Instances failed to launch: "+errorMessage(err))
		return
	}
	g.Instances = append(g.Instances, i)
	i.activity = s.startActivity(g, "Launching a new EC2 instance: "+i.ID, "capacity was short")
	s.setLifecycleState(g, i, pending)
	skipsHooks := s.cloud.Facts.RollbackSkipsLaunchHooks && g.refresh != nil && g.refresh.Status == rollingBack
	i.next = s.cloud.After(BootTime+i.ami.Program.StartDelay, func() {
		if err := s.boot(g, i); err != nil {
			s.abandon(g, i, err.Error())
		} else if skipsHooks || !s.startLifecycleActions(g, i, launchTransition) {
			s.putInService(g, i)
		}
	})
}

func (s *Service) launchFailed(g *group, why string) {
	g.retryAt = s.cloud.Now().Add(RetryDelay)
	g.setBlocker(why)
}

func (s *Service) newInstance(g *group) (*instance, error) {
	from := g.effectiveSource()
	found, err := s.resolve(from)
	if err != nil {
		return nil, err
	}
	if isSSMParameter(found.ImageID) {
		return nil, fmt.Errorf("the simulator does not implement launching from %s", found.ImageID)
	}
	i := &instance{
		ImageID: found.ImageID, InstanceType: found.InstanceType, AvailabilityZone: s.cloud.Region + "a", HealthStatus: healthy,
		ProtectedFromScaleIn: *g.NewInstancesProtectedFromScaleIn, LaunchConfigurationName: from.LaunchConfigurationName,
		version: found.Number, sockets: map[int]ecs.Socket{},
	}
	if i.ami, err = s.ec2.AMI(found.ImageID); err != nil {
		return nil, err
	}
	// An instance that serves nothing gets no address of its own, so it can run on a system whose only loopback address
	// is 127.0.0.1.
	if i.ami.Program.Handler != nil || i.ami.Program.Start != nil {
		if i.address, err = s.network.NewAddress(); err != nil {
			return nil, fmt.Errorf("give the instance an address: %w", err)
		}
	}
	tags := map[string]string{"aws:autoscaling:groupName": g.Name}
	maps.Copy(tags, found.InstanceTags)
	for _, t := range g.Tags {
		if t.PropagateAtLaunch {
			tags[t.Key] = t.Value
		}
	}
	if found.ID != "" {
		i.LaunchTemplate = &templateRef{found.ID, found.Name, strconv.Itoa(found.Number)}
		tags["aws:ec2launchtemplate:id"], tags["aws:ec2launchtemplate:version"] = found.ID, i.LaunchTemplate.Version
	}
	if g.refresh != nil && g.refresh.rollingForward() {
		i.launchedBy = g.refresh
	}
	subnet, _, _ := strings.Cut(*g.VPCZoneIdentifier, ",")
	i.ID = s.ec2.Launch(ec2.LaunchInput{
		ImageID: i.ImageID, Type: i.InstanceType, SubnetID: subnet, Address: i.address, SecurityGroups: found.SecurityGroups, Tags: tags, PowerOff: i.powerOff,
	})
	return i, nil
}

func (s *Service) boot(g *group, i *instance) error {
	s.ec2.SetState(i.ID, ec2.Running)
	i.program = i.ami.Program.Started()
	ports := slices.Clone(i.ami.Ports)
	for _, arn := range g.TargetGroupARNs {
		traffic, check := s.balancers.Ports(arn)
		ports = append(ports, traffic, check)
	}
	if len(ports) == 0 {
		ports = []int{defaultPort}
	}
	return s.listen(i, ports...)
}

func (s *Service) listen(i *instance, ports ...int) error {
	if i.poweredOff || i.program.ExitCode != 0 {
		return nil
	}
	for _, port := range ports {
		server := elb.ServerOn(i.program, port)
		if port == 0 || i.sockets[port] != nil || server.Handler == nil {
			continue
		}
		socket, err := s.network.Listen(i.address, port, server)
		if err != nil {
			return fmt.Errorf("start the instance's program: %w", err)
		}
		i.sockets[port] = socket
	}
	return nil
}

func (i *instance) powerOff() {
	i.poweredOff = true
	for _, socket := range i.sockets {
		socket.Drain()
	}
	clear(i.sockets)
}

func (s *Service) target(i *instance, groupARN string) elb.Target {
	port, _ := s.balancers.Ports(groupARN)
	return elb.Target{
		ID: i.ID, Port: port,
		Address: func(port int) string {
			if i.sockets[port] == nil {
				return "" // Whatever really listens on that port is not the instance.
			}
			return s.network.Address(i.address, port)
		},
		Server: func(port int) elb.Server {
			if i.sockets[port] == nil {
				return elb.Server{}
			}
			return elb.ServerOn(i.program, port)
		},
	}
}

func (s *Service) register(i *instance, groupARN string) {
	traffic, check := s.balancers.Ports(groupARN)
	_ = s.listen(i, traffic, check) // A port that won't open fails its health checks.
	s.balancers.Register(groupARN, s.target(i, groupARN))
}

func (s *Service) putInService(g *group, i *instance) {
	if !g.suspended("AddToLoadBalancer") {
		for _, arn := range g.TargetGroupARNs {
			s.register(i, arn)
		}
	}
	i.inServiceSince = s.cloud.Now()
	i.activity.end(s.now(), successful, "")
	s.setLifecycleState(g, i, inService)
}

func (s *Service) abandon(g *group, i *instance, why string) {
	i.activity.end(s.now(), cancelled, why)
	s.launchFailed(g, "Instances failed to launch: "+why)
	s.terminate(g, i, "its launch failed")
}

// terminate drains the instance, waits for the termination hooks and then shuts the instance down.
func (s *Service) terminate(g *group, i *instance, cause string) {
	i.next.Stop()
	i.dropActions()
	i.activity.end(s.now(), cancelled, "The instance was terminated.")
	i.activity = s.startActivity(g, "Terminating EC2 instance: "+i.ID, cause)
	var drain time.Duration
	if i.State == inService {
		for _, arn := range g.TargetGroupARNs {
			s.balancers.Deregister(arn, s.target(i, arn))
			drain = max(drain, s.balancers.DeregistrationDelay(arn))
		}
	}
	s.setLifecycleState(g, i, terminating)
	i.next = s.cloud.After(drain, func() {
		if !s.startLifecycleActions(g, i, terminateTransition) {
			s.shutDown(g, i)
		}
	})
}

func (s *Service) shutDown(g *group, i *instance) {
	s.ec2.SetState(i.ID, ec2.ShuttingDown)
	i.next = s.cloud.After(ShutdownTime, func() {
		s.ec2.SetState(i.ID, ec2.Terminated)
		i.activity.end(s.now(), successful, "")
		g.Instances = slices.DeleteFunc(g.Instances, func(other *instance) bool { return other == i })
		s.setLifecycleState(g, i, terminated)
		if g.Status == deleting && len(g.Instances) == 0 {
			delete(s.groups, g.Name)
		}
	})
}
