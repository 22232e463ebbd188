// The guard function keeps Terraform and deployments out of each other's way.
package main

import (
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/guard"
)

func main() { handler.Serve(guard.New) }
