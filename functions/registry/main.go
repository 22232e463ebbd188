// The registry function puts in force the configs that services submit from their own Terraform.
package main

import (
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/registry"
)

func main() { handler.Serve(registry.New) }
