// The deploy function starts a deployment when an image is pushed or a template is registered.
package main

import (
	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/function/deploy"
)

func main() { function.Serve(deploy.Wire) }
