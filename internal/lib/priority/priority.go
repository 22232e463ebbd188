// Package priority flags the AWS calls that can wait, so that rate limits leave room for urgent calls.
package priority

import "context"

type backgroundKey struct{}

// Background returns a context whose calls can wait, such as the calls of a sweep.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// IsBackground reports whether the context comes from Background.
func IsBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }
