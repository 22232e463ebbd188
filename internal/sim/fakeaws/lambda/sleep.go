package lambda

import (
	"context"
	"errors"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

// clockPause stops the virtual clock while an invocation is running and none of its goroutines is in Sleep. The cloud's
// lock guards it.
type clockPause struct {
	cloud    *cloud.Cloud
	sleepers int
	ended    bool
	release  chan struct{}
}

func (p *clockPause) update() {
	switch wanted := !p.ended && p.sleepers == 0; {
	case wanted && p.release == nil:
		release := make(chan struct{})
		p.release = release
		p.cloud.Go(func() { <-release })
	case !wanted && p.release != nil:
		close(p.release)
		p.release = nil
	}
}

// Sleep blocks a handler while d of virtual time passes. The context must be the handler's or derived from it. When the
// simulator runs in memory, the context of an API call that the handler makes qualifies.
func Sleep(ctx context.Context, d time.Duration) error {
	in, ok := ctx.Value(invocationKey{}).(*invocation)
	if !ok {
		return errors.New("only a function that runs in this process can sleep in virtual time")
	}
	p, awake := &in.pause, make(chan struct{})
	wake := func() {
		p.sleepers--
		p.update()
		close(awake)
	}
	p.cloud.Lock()
	timer := p.cloud.After(d, wake)
	p.sleepers++
	p.update()
	p.cloud.Unlock()

	select {
	case <-awake:
		return nil
	case <-ctx.Done():
	}
	p.cloud.Lock()
	defer p.cloud.Unlock()
	select {
	case <-awake:
	default:
		timer.Stop()
		wake()
	}
	return ctx.Err()
}
