package ec2

import (
	"cmp"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// These are the states of an instance, as DescribeInstances names them.
const (
	Pending      = "pending"
	Running      = "running"
	ShuttingDown = "shutting-down"
	Terminated   = "terminated"
)

var stateCodes = map[string]int{Pending: 0, Running: 16, ShuttingDown: 32, Terminated: 48}

// LaunchInput describes an instance that another simulated service starts.
type LaunchInput struct {
	ImageID, Type, SubnetID string
	// Address is the instance's private address. It defaults to 127.0.0.1.
	Address        string
	SecurityGroups []string
	Tags           map[string]string
	// PowerOff is called, with the lock held, when the instance starts to shut down.
	PowerOff func()
}

// Launch adds a pending instance and returns its id. The caller holds the lock.
func (s *Service) Launch(l LaunchInput) string {
	i := instance{
		ID: "i-" + s.cloud.ID(cloud.Hex, 17), ImageID: l.ImageID, Type: cmp.Or(l.Type, "m1.small"), State: Pending,
		PrivateIP: cmp.Or(l.Address, defaultAddress), SubnetID: l.SubnetID, Zone: s.cloud.Region + "a",
		LaunchTime: s.now(), Groups: groupRefs(l.SecurityGroups), Tags: tagsOf(l.Tags), powerOff: l.PowerOff,
	}
	s.reservations = append(s.reservations, reservation{ID: "r-" + s.cloud.ID(cloud.Hex, 17), Owner: s.cloud.Account, Instances: []instance{i}})
	return i.ID
}

func (s *Service) now() time.Time { return s.cloud.Now().Truncate(time.Second) }

func (s *Service) instance(id string) *instance {
	for _, r := range s.reservations {
		for n := range r.Instances {
			if r.Instances[n].ID == id {
				return &r.Instances[n]
			}
		}
	}
	return nil
}

// SetState moves an instance to a later state, and ignores any other change. The caller holds the lock.
func (s *Service) SetState(id, state string) {
	i := s.instance(id)
	if i == nil || stateCodes[state] <= i.StateCode {
		return
	}
	if i.StateCode <= stateCodes[Running] && state != Running && i.powerOff != nil {
		i.powerOff()
	}
	if i.State, i.StateCode = state, stateCodes[state]; state == Terminated {
		i.PrivateIP = ""
	}
}

type stateChange struct {
	ID       string `xml:"instanceId"`
	Previous string `xml:"previousState>name"`
	Current  string `xml:"currentState>name"`
}

type terminateOutput struct {
	Instances []stateChange `xml:"instancesSet>item"`
}

func (s *Service) terminateInstances(in struct {
	IDs []string `query:"InstanceId"`
}) (out terminateOutput, _ error) {
	for _, id := range in.IDs {
		if s.instance(id) == nil {
			return out, wire.Errorf("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
		}
	}
	for _, id := range in.IDs {
		out.Instances = append(out.Instances, stateChange{id, s.instance(id).State, Terminated})
		s.SetState(id, Terminated)
	}
	return out, nil
}
