// Package priority marks the calls that can wait, so that rate limits leave room for those that can't.
package priority

import "context"

type backgroundKey struct{}

// Background marks the calls made under a context as ones that can wait, as a sweep's can.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// IsBackground reports whether Background has marked the context.
func IsBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }
