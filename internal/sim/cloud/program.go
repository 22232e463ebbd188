package cloud

import (
	"net/http"
	"time"
)

// Program is what an image does when a task runs it.
type Program struct {
	// Handler answers on each of the container's ports. Nil listens on none, as a worker does.
	Handler http.Handler
	// TLSPorts are the container ports that speak HTTPS, with a certificate that fits no task's address.
	TLSPorts []int
	// StartDelay is how much longer than usual the task stays PENDING.
	StartDelay time.Duration
	// ExitCode, unless zero, ends the container as soon as it starts.
	ExitCode int
}

// Pulled is an image as a task receives it.
type Pulled struct {
	// Digest is what the reference named. ChildDigest is the manifest that runs, where that is an index.
	Digest, ChildDigest string
	Program             Program
}
