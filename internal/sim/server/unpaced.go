package server

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/smithy-go/middleware"

	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/lib/priority"
)

// Unpaced has a function run at full speed, since the playground's clock stands still until it ends. A sweep
// would spread its calls over real seconds to spare AWS's quotas, which the playground lacks. The checks would
// wait for tasks to warm up and for rules to spread, which here they never have to.
func Unpaced(wire handler.Factory) handler.Factory {
	unmark := middleware.InitializeMiddlewareFunc("playgroundUnpaced",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			return next.HandleInitialize(notSweeping{ctx}, in)
		})
	return func(env handler.Env) (handler.Handler, error) {
		env.AWS.Config.APIOptions = append(slices.Clip(env.AWS.Config.APIOptions), func(stack *middleware.Stack) error {
			return stack.Initialize.Add(unmark, middleware.Before)
		})
		env.AWS.LocalClock = &skipping{}
		return wire(env)
	}
}

// notSweeping hides the mark that a sweep puts on its calls.
type notSweeping struct{ context.Context }

var onlyTheMark = priority.Background(context.Background())

func (c notSweeping) Value(key any) any {
	if onlyTheMark.Value(key) != nil {
		return nil
	}
	return c.Context.Value(key)
}

// skipping is a clock that jumps to the end of each wait.
type skipping struct{ skipped atomic.Int64 }

func (c *skipping) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

func (c *skipping) Sleep(ctx context.Context, d time.Duration) error {
	c.skipped.Add(int64(max(d, 0)))
	return ctx.Err()
}
