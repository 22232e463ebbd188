package smoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrNoProbe says that the requests could not be sent, which says nothing of the tasks.
var ErrNoProbe = errors.New("the probe could not be reached")

// replyTime is how long after the run's end a probe's reply is still awaited.
const replyTime = 3 * time.Second

// SendFrom has the function of that name send the run's requests.
func (run *Run) SendFrom(probe string) { run.probe = probe }

// Probe returns the function that sends the requests, or is empty where this process does.
func (run *Run) Probe() string { return run.probe }

// send makes the rounds of requests, from wherever they are to be sent.
func (run *Run) send(ctx context.Context, trials []*trial) ([]round, error) {
	if err := run.chooseSender(ctx); err != nil {
		return nil, err
	}
	if run.probe == "" {
		return run.runner.send(ctx, run.suite, run.errands(trials))
	}
	var all []round
	for some := range slices.Chunk(trials, max(triesInABatch/len(run.suite.requests), 1)) {
		b, sent := run.suite.batch(), run.runner.clock.Now()
		b.Errands = run.errands(some)
		found, err := run.ask(ctx, b)
		if err != nil {
			return nil, err
		}
		for _, result := range found.Rounds {
			ended := sent.Add(min(result.After, run.runner.clock.Now().Sub(sent)))
			all = append(all, round{tries: result.Tries, ended: ended, cut: result.Cut})
		}
	}
	return all, nil
}

// chooseSender takes the requests over where they go to public listeners that the probe has no way to. The probe
// has the first turn, since such a listener may admit only its NAT gateway's address.
func (run *Run) chooseSender(ctx context.Context) error {
	if run.probe == "" || run.chosen || slices.ContainsFunc(run.suite.requests, func(c check) bool { return c.Test == nil || c.Test.Internal }) {
		return nil
	}
	found, err := run.ask(ctx, batch{Dial: run.suite.requests[0].address(Target{})})
	if run.chosen = err == nil; run.chosen && !found.Connected {
		run.probe = ""
	}
	return err
}

func (run *Run) ask(ctx context.Context, b batch) (found findings, err error) {
	if deadline, ok := ctx.Deadline(); ok {
		// The probe ends its rounds on time, and its reply must still get here.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline.Add(replyTime))
		defer cancel()
		b.Left = max(time.Until(deadline), 1)
	}
	payload, err := json.Marshal(b)
	if err != nil {
		return found, err
	}
	reply, err := run.runner.invoker.Invoke(ctx, run.probe, payload)
	if err == nil && (json.Unmarshal(reply, &found) != nil || !found.answer(b)) {
		err = fmt.Errorf("the reply of %s does not answer what was asked", run.probe)
	}
	if err != nil {
		return found, fmt.Errorf("%w: %w", ErrNoProbe, err)
	}
	return found, nil
}

// answer reports whether there is a try of every check for every visit. A round that lacked one would count as good.
func (f findings) answer(b batch) bool {
	return slices.EqualFunc(f.Rounds, b.Errands, func(r roundResult, e errand) bool {
		return len(r.Tries) == len(b.Calls) && !slices.ContainsFunc(r.Tries, func(tries []outcome) bool { return len(tries) != len(e.Targets) })
	})
}
