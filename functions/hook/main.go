// The hook function checks a deployment's new tasks or instances, and updates the record when traffic has shifted.
package main

import (
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/hook"
)

func main() {
	handler.LimitMemory()
	handler.Serve(hook.New)
}
