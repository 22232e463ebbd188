package fakeapp

import (
	"encoding/binary"
	"io"
	"net/http"
	"slices"

	"github.com/cutover/cutover/internal/config"
)

// serveHealth answers a call of the standard gRPC health service.
func (p *Program) serveHealth(w http.ResponseWriter, r *http.Request, in Instance) {
	const (
		// A gRPC message follows five bytes of framing. In a request, one byte of field tag comes next, then the name's
		// length, then the name.
		beforeName          = 6
		serving, notServing = 1, 2
	)
	body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<10)) // A truncated request is taken to name no service.
	var name string
	if len(body) > beforeName {
		_, size := binary.Uvarint(body[beforeName:])
		name = string(body[beforeName+max(size, 0):])
	}
	status := byte(serving)
	if in.Bad && p.failingCheck >= 0 {
		if asked := p.service.Checks[p.failingCheck].GRPC; asked != nil && *asked == name {
			status = notServing
		}
	}
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Trailer", "Grpc-Status")
	_, _ = w.Write([]byte{0, 0, 0, 0, 2, 1 << 3, status}) // A client that has disconnected needs no reply.
	w.Header().Set("Grpc-Status", "0")
}

// SpeaksGRPC reports whether the service has a gRPC check, which needs HTTP/2.
func (p *Program) SpeaksGRPC() bool {
	return slices.ContainsFunc(p.service.Checks, func(c config.Check) bool { return c.GRPC != nil })
}
