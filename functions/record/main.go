// The record function keeps each service's record true.
package main

import (
	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/function/record"
)

func main() { function.Serve(record.Wire) }
