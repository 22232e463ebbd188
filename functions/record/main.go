// The record function keeps each service's record in line with what is live.
package main

import (
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/record"
)

func main() { handler.Serve(record.New) }
