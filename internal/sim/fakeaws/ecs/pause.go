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
	goOn           = "CONTINUE"
)

// pause is a PAUSE hook at one lifecycle stage. It holds the service deployment until ContinueServiceDeployment is
// called, or the hook times out.
type pause struct {
	ID        string     `json:"hookId"`
	Type      string     `json:"targetType"`
	Status    string     `json:"status"`
	ExpiresAt wire.Epoch `json:"expiresAt"`
	OnTimeout string     `json:"timeoutAction"`

	answer string
}

func (r *rollout) pause(h hook, stage string, timeout time.Duration) move {
	var p *pause
	return func() bool {
		if p == nil {
			p = &pause{
				ID: "ecs-pause-" + r.service.ecs.cloud.ID(cloud.Hex, 16), Type: pauseHook, Status: awaitingAction,
				ExpiresAt: wire.Epoch{Time: r.now().Add(timeout)}, OnTimeout: cmp.Or(h.TimeoutConfiguration.Action, "ROLLBACK"),
			}
			r.pauses = append(r.pauses, p)
		}
		if p.answer == "" && !r.now().Before(p.ExpiresAt.Time) {
			p.Status, p.answer = "TIMED_OUT", p.OnTimeout
		}
		if p.answer != "" && p.answer != goOn {
			r.fail("the " + stage + " pause hook was not continued")
		}
		return p.answer == goOn
	}
}

func (s *Service) continueRollout(in struct{ ServiceDeploymentARN, HookID, Action string }) (out stopRolloutOutput, _ error) {
	r, err := s.rollout(in.ServiceDeploymentARN)
	if err != nil {
		return out, err
	} else if r == nil {
		return out, wire.Errorf("ServiceDeploymentNotFoundException", "The service deployment was not found.")
	}
	i := slices.IndexFunc(r.pauses, func(p *pause) bool { return p.ID == in.HookID && p.Status == awaitingAction })
	if i < 0 || r.status != inProgress {
		return out, invalid("The service deployment is not paused at hook %s.", in.HookID)
	}
	p := r.pauses[i]
	if p.Status, p.answer = failed, cmp.Or(in.Action, goOn); p.answer == goOn {
		p.Status = "SUCCEEDED"
	}
	return stopRolloutOutput{r.arn}, nil
}
