package cloud

import (
	"net/http"
	"time"
)

// Program is what an image does when a task runs it.
type Program struct {
	// Handler answers on each of the container's ports. Nil listens on none, as a worker does.
	Handler http.Handler
	// Start, if set, is called once for each task or instance as it starts to run, and gives that one's
	// handler in place of Handler. It runs under the cloud's lock, so of the cloud it may ask only Now.
	Start func() http.Handler
	// HTTP2 has the ports speak only HTTP/2: by prior knowledge in the clear, and by ALPN on TLSPorts.
	HTTP2 bool
	// AlsoHTTP2 has them speak it beside HTTP/1.1.
	AlsoHTTP2 bool
	// DeadPorts are the container ports on which nothing listens.
	DeadPorts []int
	// Unhealthy has ECS report the running task as UNHEALTHY, without replacing it.
	Unhealthy bool
	// TLSPorts are the container ports that speak HTTPS, with a certificate that fits no task's address.
	TLSPorts []int
	// StartDelay is how much longer than usual the task stays PENDING.
	StartDelay time.Duration
	// ExitCode, unless zero, ends the container as soon as it starts.
	ExitCode int
	// ExitAfter, unless zero, has a task's container run for that long first. Its ExitCode may then be zero.
	ExitAfter time.Duration
}

// Started is the program as one task or instance runs it. The caller holds the lock.
func (p Program) Started() Program {
	if p.Start != nil {
		p.Handler, p.Start = p.Start(), nil
	}
	return p
}

// Pulled is an image as a task receives it.
type Pulled struct {
	// Digest is what the reference named. ChildDigest is the manifest that runs, where that is an index.
	Digest, ChildDigest string
	Program             Program
}
