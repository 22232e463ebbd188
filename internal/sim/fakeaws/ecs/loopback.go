package ecs

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

const (
	// A block of addresses, 127.a.b.*, belongs to the process that listens on claimPort at the block's first address.
	// So the kernel keeps two processes from sharing a block, and frees the block when its process dies.
	claimPort     = "29517"
	claimAttempts = 100
	lastInBlock   = 254
)

// Loopback returns a network of real sockets on loopback addresses.
func Loopback() Network { return &loopback{sockets: map[*socket]bool{}} }

type loopback struct {
	mu      sync.Mutex
	closed  bool
	claims  []net.Listener
	block   string
	last    int
	sockets map[*socket]bool
}

var errClosed = errors.New("the simulator is closed")

func (n *loopback) NewAddress() (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return "", errClosed
	}
	if n.block == "" || n.last == lastInBlock {
		if err := n.claimBlock(); err != nil {
			return "", err
		}
	}
	n.last++
	return n.block + strconv.Itoa(n.last), nil
}

func (n *loopback) claimBlock() (err error) {
	for range claimAttempts {
		// This doesn't use the cloud's seeded generator, because two runs with the same seed must get different blocks.
		block := fmt.Sprintf("127.%d.%d.", 16+rand.IntN(224), rand.IntN(256))
		var claim net.Listener
		if claim, err = net.Listen("tcp4", block+"1:"+claimPort); err == nil {
			n.claims, n.block, n.last = append(n.claims, claim), block, 1
			return nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("awsvpc tasks need loopback addresses beyond 127.0.0.1, which this system won't bind (bridge mode needs none): %w", err)
		}
	}
	return fmt.Errorf("find a free block of loopback addresses: %w", err)
}

func (n *loopback) Address(ip string, port int) string {
	return net.JoinHostPort(ip, strconv.Itoa(port))
}

func (n *loopback) Listen(ip string, port int, server elb.Server) (Socket, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return nil, errClosed
	}
	var config *tls.Config
	if server.TLS {
		certificate, err := taskCertificate()
		if err != nil {
			return nil, fmt.Errorf("make the task's certificate: %w", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
		if server.HTTP2 || server.AlsoHTTP2 {
			config.NextProtos = []string{"h2"}
		}
	}
	listener, err := net.Listen("tcp4", n.Address(ip, port))
	if errors.Is(err, syscall.EACCES) {
		return nil, fmt.Errorf("a simulated task listens on its real port, and port %d needs privileges here: %w", port, err)
	} else if err != nil {
		return nil, err
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	handler := server.Handler
	if handler == nil {
		handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	}
	s := &socket{network: n, listener: listener, server: &http.Server{
		Handler: handler, ReadHeaderTimeout: time.Minute,
		// A client that rejects the certificate reports the error itself, so the task doesn't log it.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}}
	if server.HTTP2 || server.AlsoHTTP2 {
		s.server.Protocols = new(http.Protocols)
		s.server.Protocols.SetHTTP1(!server.HTTP2)
		s.server.Protocols.SetHTTP2(true)
		s.server.Protocols.SetUnencryptedHTTP2(true)
	}
	n.sockets[s] = true
	go func() { _ = s.server.Serve(listener) }() // Serve ends only when the listener is closed.
	return s, nil
}

func (n *loopback) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	for s := range n.sockets {
		_, _ = s.server.Close(), s.listener.Close() // A draining socket's listener is already closed.
	}
	for _, claim := range n.claims {
		_ = claim.Close() // Nothing was written to the claim, so nothing can be lost.
	}
}

type socket struct {
	network  *loopback
	listener net.Listener
	server   *http.Server
}

func (s *socket) Port() int { return s.listener.Addr().(*net.TCPAddr).Port }

func (s *socket) Drain() {
	// Close the listener here, and not in Shutdown, because the next task may want the port before the goroutine below
	// runs.
	_ = s.listener.Close()
	s.server.SetKeepAlivesEnabled(false)
	go func() {
		_ = s.server.Shutdown(context.Background()) // The only possible error is that the listener is already closed.
		s.forget()
	}()
}

func (s *socket) Close() {
	_, _ = s.server.Close(), s.listener.Close() // Serve may not have taken the listener over yet.
	s.forget()
}

func (s *socket) forget() {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	delete(s.network.sockets, s)
}

// taskCertificate is self-signed and covers no task's address, like a certificate that is built into an image.
var taskCertificate = sync.OnceValues(func() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{"task.invalid"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
	}
	der, err := x509.CreateCertificate(cryptorand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
})
