package playground

import (
	"context"
	"slices"

	"github.com/aws/smithy-go/middleware"

	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/internal/function"
)

// Unpaced has a function's sweeps run at full speed. They would spread their calls over real seconds
// to spare AWS's quotas, which the playground lacks, and its clock stands still until they end.
func Unpaced(wire function.Wire) function.Wire {
	unmark := middleware.InitializeMiddlewareFunc("playgroundUnpaced",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			return next.HandleInitialize(notSweeping{ctx}, in)
		})
	return func(env function.Env) (function.Handler, error) {
		env.AWS.Config.APIOptions = append(slices.Clip(env.AWS.Config.APIOptions), func(stack *middleware.Stack) error {
			return stack.Initialize.Add(unmark, middleware.Before)
		})
		return wire(env)
	}
}

// notSweeping hides the mark that a sweep puts on its calls.
type notSweeping struct{ context.Context }

var onlyTheMark = fleet.AsSweep(context.Background())

func (c notSweeping) Value(key any) any {
	if onlyTheMark.Value(key) != nil {
		return nil
	}
	return c.Context.Value(key)
}
