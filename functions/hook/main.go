// The hook function checks a deployment's new tasks and records its shift.
package main

import (
	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/function/hook"
)

func main() {
	function.LimitMemory()
	function.Serve(hook.Wire)
}
