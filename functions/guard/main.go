// The guard function keeps a Terraform apply and a deployment from changing a service at the same time.
package main

import (
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/guard"
)

func main() { handler.Serve(guard.New) }
