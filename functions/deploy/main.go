// The deploy function starts a deployment when an image is pushed or a template is registered.
package main

import (
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/deploy"
)

func main() { handler.Serve(deploy.New) }
