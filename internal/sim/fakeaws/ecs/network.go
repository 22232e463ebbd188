package ecs

import (
	"fmt"

	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

// Network gives tasks their addresses and serves their ports. All its methods but Close are called with the lock held.
type Network interface {
	// NewAddress returns an IP address that no other task has.
	NewAddress() (string, error)
	// Listen serves on a port of the address, or on any free port if port is 0. If the server has no handler, Listen
	// holds the port and drops every request.
	Listen(ip string, port int, server elb.Server) (Socket, error)
	// Address returns the host:port at which a load balancer reaches the port, or "" if it can't be dialled.
	Address(ip string, port int) string
	// Close shuts down every server at once.
	Close()
}

// Socket is one open port of a task.
type Socket interface {
	Port() int
	// Drain frees the port and lets the requests in flight finish. It does not wait for them.
	Drain()
	// Close frees the port and cuts off the requests in flight.
	Close()
}

// NoSockets returns a network that hands out addresses and ports but opens none.
func NoSockets() Network { return &noSockets{} }

type noSockets struct{ addresses, ports int }

func (n *noSockets) NewAddress() (string, error) {
	i := n.addresses
	n.addresses++
	return fmt.Sprintf("127.%d.%d.%d", 1+i/254/256%254, i/254%256, 1+i%254), nil
}

func (n *noSockets) Listen(_ string, port int, _ elb.Server) (Socket, error) {
	if port == 0 {
		port = 32768 + n.ports%28232 // This is Linux's range of dynamic ports.
		n.ports++
	}
	return noSocket(port), nil
}

// Address returns "", because whatever really listens on that address and port is not the task.
func (*noSockets) Address(string, int) string { return "" }
func (*noSockets) Close()                     {}

type noSocket int

func (s noSocket) Port() int { return int(s) }
func (noSocket) Drain()      {}
func (noSocket) Close()      {}
