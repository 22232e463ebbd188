// Package role says, in a context, as which IAM role to act.
package role

import "context"

// Role is a role to assume. With an empty ARN, every call that needs the role fails.
type Role struct{ ARN, ExternalID string }

type key struct{}

// With returns a context in which the clients that heed roles act as this one.
func With(ctx context.Context, r Role) context.Context { return context.WithValue(ctx, key{}, r) }

// From returns the context's role, if it has one.
func From(ctx context.Context) (r Role, ok bool) {
	r, ok = ctx.Value(key{}).(Role)
	return r, ok
}
