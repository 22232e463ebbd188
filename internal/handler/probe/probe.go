// Package probe wires the function that sends the checks' requests from inside a VPC.
package probe

import (
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/handler"
)

// Wire implements handler.Wire. The probe has no settings and calls no AWS API: each invocation brings all that it needs.
func Wire(env handler.Env) (handler.Handler, error) {
	return smoke.NewRunner(env.AWS.Local, nil).Serve, nil
}
