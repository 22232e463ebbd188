package ecs

import (
	"encoding/json"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// containerInstance is an EC2 instance that is registered with a cluster.
type host struct {
	ARN            string          `json:"containerInstanceArn"`
	InstanceID     string          `json:"ec2InstanceId"`
	Status         string          `json:"status"`
	AgentConnected bool            `json:"agentConnected"`
	RegisteredAt   wire.Epoch      `json:"registeredAt"`
	Attributes     json.RawMessage `json:"attributes,omitempty"`
	Resources      json.RawMessage `json:"registeredResources,omitempty"`
	VersionInfo    json.RawMessage `json:"versionInfo,omitempty"`

	id, ip string
	// tasks holds the tasks on this instance that are not yet STOPPED.
	tasks []*task
	// udpPorts counts the dynamic UDP ports that have been assigned.
	udpPorts int
}

// nextUDPPort assigns a host port but opens no socket, because the simulator carries no UDP. The port is above Linux's
// range of dynamic ports, so that a TCP connection to it can't reach another task.
func (h *host) nextUDPPort() int {
	const first, count = 61000, 4536
	h.udpPorts++
	return first + h.udpPorts%count
}

type hostView struct {
	*host
	Running int   `json:"runningTasksCount"`
	Pending int   `json:"pendingTasksCount"`
	Tags    []tag `json:"tags,omitzero"`
}

func (s *Service) viewHost(h *host, include ...string) hostView {
	view := hostView{host: h, Tags: s.includedTags(h.ARN, include)}
	view.Running, view.Pending = countTasks(h.tasks)
	return view
}

func (c *cluster) host(idOrARN string) *host {
	for _, h := range c.hosts {
		if h.id == idOrARN || h.ARN == idOrARN {
			return h
		}
	}
	return nil
}

// fits reports whether all of the task definition's fixed host ports are free on this instance.
func (h *host) fits(d *definition) bool {
	wanted := d.fixedHostPorts()
	for _, t := range h.tasks {
		if slices.ContainsFunc(t.fleet.definition.fixedHostPorts(), func(p hostPort) bool { return slices.Contains(wanted, p) }) {
			return false
		}
	}
	return true
}

type registerHostInput struct {
	Cluster, InstanceIdentityDocument       string
	Attributes, TotalResources, VersionInfo json.RawMessage
	Tags                                    []tag
}

type hostOutput struct {
	Host hostView `json:"containerInstance"`
}

func (s *Service) registerHost(in registerHostInput) (out hostOutput, _ error) {
	c, err := s.activeCluster(in.Cluster)
	if err != nil {
		return out, err
	}
	var identity struct{ InstanceID string }
	if err := json.Unmarshal([]byte(in.InstanceIdentityDocument), &identity); err != nil || identity.InstanceID == "" {
		return out, clientError("The instance identity document must be JSON with an instanceId.")
	}
	ip, ok := s.hosts.PrivateIP(identity.InstanceID)
	if !ok {
		return out, clientError("Instance %s does not exist.", identity.InstanceID)
	}
	if slices.ContainsFunc(c.hosts, func(h *host) bool { return h.InstanceID == identity.InstanceID }) {
		return out, clientError("Instance %s is already registered with the cluster.", identity.InstanceID)
	}
	tags, err := withTags(nil, in.Tags)
	if err != nil {
		return out, err
	}
	id := s.cloud.ID(cloud.Hex, 32)
	h := &host{
		ARN: s.cloud.ARN("ecs", "container-instance/"+c.Name+"/"+id), InstanceID: identity.InstanceID,
		Status: active, AgentConnected: true, RegisteredAt: s.now(),
		Attributes: in.Attributes, Resources: in.TotalResources, VersionInfo: in.VersionInfo, id: id, ip: ip,
	}
	c.hosts = append(c.hosts, h)
	s.tags[h.ARN] = tags
	return hostOutput{s.viewHost(h, "TAGS")}, nil
}

type listHostsInput struct {
	Cluster, Status string
	paging
}

type listHostsOutput struct {
	ARNs      []string `json:"containerInstanceArns"`
	NextToken string   `json:"nextToken,omitempty"`
}

func (s *Service) listHosts(in listHostsInput) (out listHostsOutput, _ error) {
	c, err := s.cluster(in.Cluster)
	if err != nil {
		return out, err
	}
	for _, h := range c.hosts {
		if in.Status == "" || in.Status == h.Status {
			out.ARNs = append(out.ARNs, h.ARN)
		}
	}
	out.ARNs, out.NextToken, err = in.page(out.ARNs, 100)
	return out, err
}

type describeHostsInput struct {
	Cluster                     string
	ContainerInstances, Include []string
}

type describeHostsOutput struct {
	Hosts    []hostView `json:"containerInstances"`
	Failures []failure  `json:"failures"`
}

func (s *Service) describeHosts(in describeHostsInput) (describeHostsOutput, error) {
	out := describeHostsOutput{[]hostView{}, []failure{}}
	c, err := s.cluster(in.Cluster)
	if err != nil {
		return out, err
	}
	if err := checkBatch("Container instances", in.ContainerInstances, 100); err != nil {
		return out, err
	}
	for _, name := range in.ContainerInstances {
		if h := c.host(name); h != nil {
			out.Hosts = append(out.Hosts, s.viewHost(h, in.Include...))
		} else {
			out.Failures = append(out.Failures, s.missing("container-instance/"+c.Name, name))
		}
	}
	return out, nil
}
