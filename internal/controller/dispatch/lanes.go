package dispatch

import (
	"context"
	"sync"

	"github.com/cutover/cutover/internal/config"
)

// laneCount is how many long readings a sweep makes at a time. They share one quota, so more of them would each only
// take longer, until none ended within its turn. It also bounds what they hold in memory.
const laneCount = 3

// places lets so many go on at a time.
type places chan struct{}

// take waits for a place, or for the context's end. What it returns gives the place up, and may be called again.
func (p places) take(ctx context.Context) (leave func()) {
	select {
	case p <- struct{}{}:
		return sync.OnceFunc(func() { <-p })
	case <-ctx.Done():
		return func() {}
	}
}

type laneKey struct{}

// EndLongRead says that a service's long reading is over. Outside a sweep it does nothing.
func EndLongRead(ctx context.Context) {
	if leave, ok := ctx.Value(laneKey{}).(func()); ok {
		leave()
	}
}

// mayQueue reports whether any service could have to wait for others, and so whether their order matters.
func (s Sweep) mayQueue(services []config.Service) bool {
	long := 0
	for _, service := range services {
		if s.HasLongRead != nil && s.HasLongRead(service) {
			long++
		}
	}
	return len(services) > workers || long > laneCount
}
