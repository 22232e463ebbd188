// The probe function sends the checks' requests from inside a VPC.
package main

import (
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/probe"
)

func main() {
	handler.LimitMemory()
	handler.Serve(probe.New)
}
