package autoscaling

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	launchTransition    = "autoscaling:EC2_INSTANCE_LAUNCHING"
	terminateTransition = "autoscaling:EC2_INSTANCE_TERMINATING"

	resultContinue = "CONTINUE"
	resultAbandon  = "ABANDON"
)

var hookName = regexp.MustCompile(`^[A-Za-z0-9\-_/]{1,255}$`)

type hook struct {
	groupRef
	LifecycleHookName, LifecycleTransition, DefaultResult string
	HeartbeatTimeout, GlobalTimeout                       int
	NotificationMetadata, NotificationTargetARN, RoleARN  string `xml:",omitempty"`
}

// lifecycleAction is one instance's wait for one lifecycle hook.
type lifecycleAction struct {
	hook     *hook
	token    string
	deadline time.Time
	timeout  *cloud.Timer
}

func (s *Service) handleHooks(api *wire.Query) {
	handle(s, api, "PutLifecycleHook", s.putHook)
	handle(s, api, "DeleteLifecycleHook", s.deleteHook)
	handle(s, api, "DescribeLifecycleHooks", func(g *group, in struct {
		groupRef
		LifecycleHookNames []string
	}) (out struct{ LifecycleHooks wire.List[*hook] }, _ error) {
		out.LifecycleHooks = slices.DeleteFunc(slices.Clone(g.hooks), func(h *hook) bool { return !inFilter(in.LifecycleHookNames, h.LifecycleHookName) })
		return out, nil
	})
	handle(s, api, "CompleteLifecycleAction", func(g *group, in actionInput) (none, error) {
		if in.LifecycleActionResult != resultContinue && in.LifecycleActionResult != resultAbandon {
			return none{}, invalid("LifecycleActionResult must be CONTINUE or ABANDON, not %q.", in.LifecycleActionResult)
		}
		i, a, err := g.findLifecycleAction(in)
		if err == nil {
			s.completeLifecycleAction(g, i, a, in.LifecycleActionResult)
		}
		return none{}, err
	})
	handle(s, api, "RecordLifecycleActionHeartbeat", func(g *group, in actionInput) (none, error) {
		i, a, err := g.findLifecycleAction(in)
		if err == nil {
			s.restartTimeout(g, i, a)
		}
		return none{}, err
	})
}

func (g *group) hook(name string) *hook {
	for _, h := range g.hooks {
		if h.LifecycleHookName == name {
			return h
		}
	}
	return nil
}

func (s *Service) putHook(g *group, in hook) (none, error) {
	old := g.hook(in.LifecycleHookName)
	h := cmp.Or(old, &hook{DefaultResult: resultAbandon, HeartbeatTimeout: 3600})
	in.groupRef = g.groupRef
	in.LifecycleTransition, in.DefaultResult = cmp.Or(in.LifecycleTransition, h.LifecycleTransition), cmp.Or(in.DefaultResult, h.DefaultResult)
	in.HeartbeatTimeout, in.NotificationMetadata = cmp.Or(in.HeartbeatTimeout, h.HeartbeatTimeout), cmp.Or(in.NotificationMetadata, h.NotificationMetadata)
	in.GlobalTimeout = min(100*in.HeartbeatTimeout, 172800)
	switch {
	case !hookName.MatchString(in.LifecycleHookName):
		return none{}, invalid("%q is not a valid lifecycle hook name.", in.LifecycleHookName)
	case in.LifecycleTransition != launchTransition && in.LifecycleTransition != terminateTransition:
		return none{}, invalid("LifecycleTransition must be %s or %s.", launchTransition, terminateTransition)
	case in.DefaultResult != resultContinue && in.DefaultResult != resultAbandon:
		return none{}, invalid("DefaultResult must be CONTINUE or ABANDON.")
	case in.HeartbeatTimeout < 30 || in.HeartbeatTimeout > 7200:
		return none{}, invalid("HeartbeatTimeout must be from 30 to 7200 seconds.")
	}
	if *h = in; old == nil {
		g.hooks = append(g.hooks, h)
	}
	return none{}, nil
}

// deleteHook completes the hook's outstanding lifecycle actions with ABANDON, whatever the hook's default result.
func (s *Service) deleteHook(g *group, in hook) (none, error) {
	h := g.hook(in.LifecycleHookName)
	if h == nil {
		return none{}, invalid("No Lifecycle Hook found with name %s for group %s", in.LifecycleHookName, g.Name)
	}
	g.hooks = slices.DeleteFunc(g.hooks, func(other *hook) bool { return other == h })
	for _, i := range g.Instances {
		if at := slices.IndexFunc(i.actions, func(a *lifecycleAction) bool { return a.hook == h }); at >= 0 {
			s.completeLifecycleAction(g, i, i.actions[at], resultAbandon)
		}
	}
	return none{}, nil
}

type actionDetail struct {
	LifecycleActionToken, AutoScalingGroupName, LifecycleHookName string
	InstanceID                                                    string `json:"EC2InstanceId"`
	LifecycleTransition                                           string
	NotificationMetadata                                          string `json:",omitempty"`
	Origin, Destination                                           string
}

// startLifecycleActions makes the instance wait for each hook on the transition, and reports whether there is any such
// hook.
func (s *Service) startLifecycleActions(g *group, i *instance, transition string) bool {
	state, detailType, origin, destination := pendingWait, "EC2 Instance-launch Lifecycle Action", "EC2", "AutoScalingGroup"
	if transition == terminateTransition {
		state, detailType, origin, destination = terminatingWait, "EC2 Instance-terminate Lifecycle Action", destination, origin
	}
	for _, h := range g.hooks {
		if h.LifecycleTransition != transition {
			continue
		}
		if i.State != state {
			s.setLifecycleState(g, i, state)
		}
		a := &lifecycleAction{hook: h, token: s.cloud.UUID(), deadline: s.cloud.Now().Add(seconds(h.GlobalTimeout))}
		i.actions = append(i.actions, a)
		s.restartTimeout(g, i, a)
		s.cloud.Emit(s.cloud.NewEvent("aws.autoscaling", detailType, []string{g.ARN},
			actionDetail{a.token, g.Name, h.LifecycleHookName, i.ID, transition, h.NotificationMetadata, origin, destination}))
	}
	return len(i.actions) > 0
}

func (s *Service) restartTimeout(g *group, i *instance, a *lifecycleAction) {
	a.timeout.Stop()
	a.timeout = s.cloud.After(min(seconds(a.hook.HeartbeatTimeout), a.deadline.Sub(s.cloud.Now())), func() {
		s.completeLifecycleAction(g, i, a, a.hook.DefaultResult)
	})
}

func (i *instance) dropActions() {
	for _, a := range i.actions {
		a.timeout.Stop()
	}
	i.actions = nil
}

func (s *Service) completeLifecycleAction(g *group, i *instance, a *lifecycleAction, result string) {
	a.timeout.Stop()
	i.actions = slices.DeleteFunc(i.actions, func(other *lifecycleAction) bool { return other == a })
	switch {
	case result == resultContinue && len(i.actions) > 0:
	case i.isTerminating():
		i.dropActions()
		s.setLifecycleState(g, i, terminating+":Proceed")
		s.shutDown(g, i)
	case result == resultAbandon:
		s.abandon(g, i, "Lifecycle Action with token "+a.token+" was abandoned")
	default:
		s.putInService(g, i)
	}
}

type actionInput struct {
	groupRef
	LifecycleHookName, LifecycleActionToken, LifecycleActionResult string
	InstanceID                                                     string `query:"InstanceId"`
}

func (g *group) findLifecycleAction(in actionInput) (*instance, *lifecycleAction, error) {
	if in.LifecycleActionToken == "" && in.InstanceID == "" {
		return nil, nil, invalid("Either a LifecycleActionToken or an InstanceId is needed.")
	}
	for _, i := range g.Instances {
		for _, a := range i.actions {
			if a.hook.LifecycleHookName == in.LifecycleHookName && cmp.Or(in.LifecycleActionToken, a.token) == a.token && cmp.Or(in.InstanceID, i.ID) == i.ID {
				return i, a, nil
			}
		}
	}
	if in.LifecycleActionToken != "" {
		return nil, nil, invalid("No active Lifecycle Action found with token %s", in.LifecycleActionToken)
	}
	return nil, nil, invalid("No active Lifecycle Action found with instance ID %s", in.InstanceID)
}
