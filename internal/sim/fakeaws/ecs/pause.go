package ecs

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	pauseHook      = "PAUSE"
	awaitingAction = "AWAITING_ACTION"
	actionContinue = "CONTINUE"
)

// pause is a PAUSE hook at one lifecycle stage. It holds the service deployment until ContinueServiceDeployment is
// called, or the hook times out.
type pause struct {
	ID        string     `json:"hookId"`
	Type      string     `json:"targetType"`
	Status    string     `json:"status"`
	ExpiresAt wire.Epoch `json:"expiresAt"`
	OnTimeout string     `json:"timeoutAction"`

	action string
}

func (sd *serviceDeployment) pause(h hook, stage string, timeout time.Duration) operation {
	var p *pause
	return func() bool {
		if p == nil {
			p = &pause{
				ID: "ecs-pause-" + sd.service.ecs.cloud.ID(cloud.Hex, 16), Type: pauseHook, Status: awaitingAction,
				ExpiresAt: wire.Epoch{Time: sd.now().Add(timeout)}, OnTimeout: cmp.Or(h.TimeoutConfiguration.Action, "ROLLBACK"),
			}
			sd.pauses = append(sd.pauses, p)
		}
		if p.action == "" && !sd.now().Before(p.ExpiresAt.Time) {
			p.Status, p.action = "TIMED_OUT", p.OnTimeout
		}
		if p.action != "" && p.action != actionContinue {
			sd.fail("the " + stage + " pause hook was not continued")
		}
		return p.action == actionContinue
	}
}

func (s *Service) continueServiceDeployment(in struct{ ServiceDeploymentARN, HookID, Action string }) (out serviceDeploymentARNOutput, _ error) {
	sd, err := s.serviceDeployment(in.ServiceDeploymentARN)
	if err != nil {
		return out, err
	} else if sd == nil {
		return out, wire.Errorf("ServiceDeploymentNotFoundException", "The service deployment was not found.")
	}
	i := slices.IndexFunc(sd.pauses, func(p *pause) bool { return p.ID == in.HookID && p.Status == awaitingAction })
	if i < 0 || sd.status != inProgress {
		return out, invalid("The service deployment is not paused at hook %s.", in.HookID)
	}
	p := sd.pauses[i]
	if p.Status, p.action = failed, cmp.Or(in.Action, actionContinue); p.action == actionContinue {
		p.Status = "SUCCEEDED"
	}
	return serviceDeploymentARNOutput{sd.arn}, nil
}
