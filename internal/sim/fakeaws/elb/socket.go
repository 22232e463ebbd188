package elb

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"
)

// socket is the real TCP port behind a listener.
type socket struct {
	url   string
	close func()
}

// ListenerURL returns the URL at which users reach a listener, and opens its port if that isn't open yet. A change of
// the listener's protocol or port closes the old port. The caller does not hold the lock.
func (s *Service) ListenerURL(listenerARN string) (string, error) {
	s.cloud.Lock()
	defer s.cloud.Unlock()
	l, ok := s.listeners.byARN[listenerARN]
	switch {
	case s.closed:
		return "", errors.New("the simulated load balancers are closed")
	case !ok:
		return "", fmt.Errorf("listener %s does not exist", listenerARN)
	case l.socket == nil:
		if err := s.open(l); err != nil {
			return "", fmt.Errorf("open listener %s: %w", listenerARN, err)
		}
	}
	return l.socket.url, nil
}

// Close closes every listener's port and connections. The caller does not hold the lock.
func (s *Service) Close() {
	s.cloud.Lock()
	defer s.cloud.Unlock()
	s.closed = true
	for _, l := range s.listeners.all {
		l.closeSocket()
	}
}

func (l *listener) closeSocket() {
	if l.socket != nil {
		l.socket.close()
		l.socket = nil
	}
}

// discardLog drops net/http's messages about dead targets and clients, which tests cause on purpose.
var discardLog = log.New(io.Discard, "", 0)

// ownPort returns the load balancer's address with the listener's configured port. It returns "" if there is no
// address, or if opening the port would need root.
func (l *listener) ownPort() string {
	if l.balancer.address == "" || *l.Port < 1024 {
		return ""
	}
	return net.JoinHostPort(l.balancer.address, strconv.Itoa(*l.Port))
}

func (s *Service) openOwnPort(l *listener) {
	if l.socket == nil && !s.closed && l.ownPort() != "" {
		_ = s.open(l) // If this fails, ListenerURL tries again and reports the error.
	}
}

func (s *Service) open(l *listener) error {
	if l.Protocol == "UDP" {
		return errors.New("the simulator does not carry UDP")
	}
	port, scheme, err := listen(cmp.Or(l.ownPort(), "127.0.0.1:0"), l.Protocol)
	if err != nil {
		return err
	}
	l.socket = &socket{url: scheme + "://" + port.Addr().String()}
	if isHTTP(l.Protocol) {
		server := &http.Server{Handler: &proxy{s, l}, ErrorLog: discardLog, ReadHeaderTimeout: time.Minute}
		l.socket.close = func() {
			_ = server.Close()
			_ = port.Close() // Serve may not have taken the listener over yet.
		}
		go func() { _ = server.Serve(port) }()
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	l.socket.close = func() {
		cancel()
		_ = port.Close()
	}
	go (&proxy{s, l}).relayAll(ctx, port)
	return nil
}

func listen(address, protocol string) (_ net.Listener, scheme string, _ error) {
	port, err := net.Listen("tcp", address)
	if err != nil || !isSecure(protocol) {
		return port, "http", err
	}
	config := &tls.Config{Certificates: []tls.Certificate{listenerCertificate()}}
	if protocol == "HTTPS" {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	return tls.NewListener(port, config), "https", nil
}

// targetTLS skips certificate verification, because a load balancer doesn't verify its targets' certificates.
func targetTLS() *tls.Config { return &tls.Config{InsecureSkipVerify: true} }

// dial connects only to loopback addresses, whatever address was registered as a target.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
		return nil, fmt.Errorf("target %q is not a loopback address", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}
