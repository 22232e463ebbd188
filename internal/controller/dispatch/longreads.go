package dispatch

import (
	"context"
	"sync"

	"github.com/cutover/cutover/internal/config"
)

// maxLongReads is how many long reads a sweep makes at a time. They share one API quota, so with more of them each would only
// take longer, until none ended within serviceTimeout. The limit also bounds their memory.
const maxLongReads = 3

// semaphore limits how many goroutines proceed at a time.
type semaphore chan struct{}

// acquire waits for a slot, or for the context to end. The function that it returns frees the slot, and is safe to call twice.
func (s semaphore) acquire(ctx context.Context) (release func()) {
	select {
	case s <- struct{}{}:
		return sync.OnceFunc(func() { <-s })
	case <-ctx.Done():
		return func() {}
	}
}

type longReadKey struct{}

// EndLongRead frees the long-read slot of the service being worked on. Outside a sweep it does nothing.
func EndLongRead(ctx context.Context) {
	if release, ok := ctx.Value(longReadKey{}).(func()); ok {
		release()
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
	return len(services) > workers || long > maxLongReads
}
