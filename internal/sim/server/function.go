package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cutover/cutover/internal/handler"
)

// ServeFunction runs one of cutover's Lambda functions in this process, with its waits turned off, because the
// simulated clock stands still until an invocation ends. A sweep would otherwise spread its calls over real seconds
// to spare AWS's quotas, which the server doesn't enforce. The checks would wait for tasks to warm up and for
// listener rules to take effect, which is never needed here.
func ServeFunction(factory handler.Factory) {
	handler.Serve(func(env handler.Env) (handler.Handler, error) {
		env.AWS.NoRateLimits, env.AWS.LocalClock = true, &skippingClock{}
		return factory(env)
	})
}

// skippingClock jumps to the end of each wait instead of sleeping.
type skippingClock struct{ skipped atomic.Int64 }

func (c *skippingClock) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

func (c *skippingClock) Sleep(ctx context.Context, d time.Duration) error {
	c.skipped.Add(int64(max(d, 0)))
	return ctx.Err()
}
