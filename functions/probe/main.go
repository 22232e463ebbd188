// The probe function sends the checks' requests from inside a VPC.
package main

import (
	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/function/probe"
)

func main() {
	function.LimitMemory()
	function.Serve(probe.Wire)
}
