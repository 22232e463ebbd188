// The hook function checks a deployment's new tasks and records its shift.
package main

import (
	"os"
	"runtime/debug"

	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/function/hook"
)

// memoryLimit makes the collector keep up with decoded responses. With the binary's own pages, the process then stays
// under 64 MB. The limit is soft: work that needs more gets it.
const memoryLimit = 28 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	function.Serve(hook.Wire)
}
