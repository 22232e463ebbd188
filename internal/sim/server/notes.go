package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

func (s *Service) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (p *Server) takeNotes(ctx context.Context) error {
	for _, service := range p.Services {
		note := service.note
		switch c := service.config; {
		case !service.Watches():
			note("There %s, so there is nothing to push.", service.platform.unwatched)
		case c.Mode == config.ModeObserve:
			note("With mode: observe, a push will only be observed. Write mode: deploy to see it deploy.")
		}
		if service.config.CheckTLS != nil {
			note("check_tls goes untested: nothing in the simulator has your certificate.")
		}
		if len(service.config.Checks) == 0 {
			continue
		}
		instance, _, err := service.platform.instance(ctx, service, func(task) bool { return true })
		if err != nil {
			return err
		}
		// The first tasks had no deployment, and may have no tag that the rule takes.
		instance.DeploymentID, instance.ImageTag = "d-SIMULATED", cmp.Or(instance.ImageTag, "1.0.0")
		failures, err := service.program.Rehearse(ctx, instance)
		if err != nil {
			return err
		}
		for _, failure := range failures {
			note("Even a good image will fail the check %q, for which the simulator can't make up an answer (expected %s). Leave it out of a copy of the config.",
				failure.Check, failure.Expected)
		}
	}
	return nil
}

// routine holds the reasons that only say that nothing happened.
var routine = []reason.Code{reason.FirstSeen, reason.UpToDate, reason.Starting, reason.ShiftNoted, reason.RollbackLetBy, reason.TagNotWatched}

// Watch has the listener told, one call at a time, of each push and of what the functions,
// CodeDeploy, ECS and Auto Scaling do. It must not wait on the playground.
func (p *Server) Watch(listener func(sandbox.Activity)) {
	var (
		mu   sync.Mutex
		last = map[[2]string]string{}
	)
	heard := func(remark sandbox.Activity) {
		mu.Lock()
		defer mu.Unlock()
		// Every event about a service has its state logged again.
		key := [2]string{remark.Source, remark.Service}
		if remark.Source == speakerOfPushes {
			clear(last)
		}
		if remark.Message != last[key] && !slices.Contains(routine, remark.Code) && (remark.Code != "" || remark.Level != "INFO") && remark.Message != "" {
			last[key] = remark.Message
			listener(remark)
		}
	}
	p.pushing.Lock()
	defer p.pushing.Unlock()
	p.listener = heard
	p.box.Watch(heard)
}
