package lambda

import (
	"context"
	"errors"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

// clockPause stops the virtual clock while an invocation is running and none of its goroutines is in Sleep. The cloud's
// lock guards it.
type hold struct {
	cloud    *cloud.Cloud
	sleepers int
	ended    bool
	release  chan struct{}
}

func (h *hold) update() {
	switch wanted := !h.ended && h.sleepers == 0; {
	case wanted && h.release == nil:
		release := make(chan struct{})
		h.release = release
		h.cloud.Go(func() { <-release })
	case !wanted && h.release != nil:
		close(h.release)
		h.release = nil
	}
}

// Sleep blocks a handler while d of virtual time passes. The context must be the handler's or derived from it. When the
// simulator runs in memory, the context of an API call that the handler makes qualifies.
func Sleep(ctx context.Context, d time.Duration) error {
	in, ok := ctx.Value(invocationKey{}).(*invocation)
	if !ok {
		return errors.New("only a function that runs in this process can sleep in virtual time")
	}
	h, awake := &in.hold, make(chan struct{})
	wake := func() {
		h.sleepers--
		h.update()
		close(awake)
	}
	h.cloud.Lock()
	timer := h.cloud.After(d, wake)
	h.sleepers++
	h.update()
	h.cloud.Unlock()

	select {
	case <-awake:
		return nil
	case <-ctx.Done():
	}
	h.cloud.Lock()
	defer h.cloud.Unlock()
	select {
	case <-awake:
	default:
		timer.Stop()
		wake()
	}
	return ctx.Err()
}
