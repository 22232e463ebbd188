package smoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrNoProbe says that the probe could not send the requests. It says nothing about the tasks.
var ErrNoProbe = errors.New("the probe could not be reached")

// replyGrace is how long after the run's deadline the hook still waits for a probe's reply.
const replyGrace = 3 * time.Second

// SendFrom makes the named probe function send the run's requests.
func (run *Run) SendFrom(probe string) { run.probe = probe }

// Probe returns the name of the function that sends the requests, or an empty string if this process sends them.
func (run *Run) Probe() string { return run.probe }

// send runs one round of requests for each tracker, through the probe or from this process.
func (run *Run) send(ctx context.Context, trackers []*tracker) ([]round, error) {
	if err := run.chooseSender(ctx); err != nil {
		return nil, err
	}
	if run.probe == "" {
		return run.runner.send(ctx, run.suite, run.roundRequests(trackers))
	}
	var all []round
	for some := range slices.Chunk(trackers, max(maxBatchTries/len(run.suite.requests), 1)) {
		b, sent := run.suite.batch(), run.runner.clock.Now()
		b.Rounds = run.roundRequests(some)
		found, err := run.invokeProbe(ctx, b)
		if err != nil {
			return nil, err
		}
		for _, result := range found.Rounds {
			ended := sent.Add(min(result.After, run.runner.clock.Now().Sub(sent)))
			all = append(all, round{tries: result.Tries, ended: ended, interrupted: result.Interrupted})
		}
	}
	return all, nil
}

// chooseSender switches from the probe to this process if all requests go to internet-facing listeners and the probe can't
// connect. The probe is tried first, since such a listener may admit only the address of the probe's NAT gateway.
func (run *Run) chooseSender(ctx context.Context) error {
	if run.probe == "" || run.senderChosen || slices.ContainsFunc(run.suite.requests, func(c check) bool { return c.Test == nil || c.Test.Internal }) {
		return nil
	}
	found, err := run.invokeProbe(ctx, batch{Dial: run.suite.requests[0].address(Target{})})
	if run.senderChosen = err == nil; run.senderChosen && !found.Connected {
		run.probe = ""
	}
	return err
}

func (run *Run) invokeProbe(ctx context.Context, b batch) (found batchReply, err error) {
	if deadline, ok := ctx.Deadline(); ok {
		// The probe ends its rounds at the deadline, and its reply needs some more time to arrive.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline.Add(replyGrace))
		defer cancel()
		b.Left = max(time.Until(deadline), 1)
	}
	payload, err := json.Marshal(b)
	if err != nil {
		return found, err
	}
	reply, err := run.runner.invoker.Invoke(ctx, run.probe, payload)
	if err == nil && (json.Unmarshal(reply, &found) != nil || !found.covers(b)) {
		err = fmt.Errorf("the reply of %s does not answer what was asked", run.probe)
	}
	if err != nil {
		return found, fmt.Errorf("%w: %w", ErrNoProbe, err)
	}
	return found, nil
}

// covers reports whether the reply has an outcome for every check and target in the batch. A round with a missing outcome would
// count as good.
func (reply batchReply) covers(b batch) bool {
	return slices.EqualFunc(reply.Rounds, b.Rounds, func(r roundResult, request roundRequest) bool {
		return len(r.Tries) == len(b.Calls) && !slices.ContainsFunc(r.Tries, func(tries []outcome) bool { return len(tries) != len(request.Targets) })
	})
}
