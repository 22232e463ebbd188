// The guard function keeps Terraform and deployments out of each other's way.
package main

import (
	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/function/guard"
)

func main() { function.Serve(guard.Wire) }
