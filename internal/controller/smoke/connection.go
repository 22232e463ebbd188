package smoke

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

const (
	// handshakeTimeout ends the dial or TLS handshake of a canceled request, which net/http leaves running.
	handshakeTimeout = requestTimeout + time.Second
	// headerLimit is the same as an Application Load Balancer's limit on response headers.
	headerLimit = 32 << 10
	// closeDelay is how long a load balancer takes to close a connection that it accepted but no task did.
	closeDelay = 200 * time.Millisecond
)

func (s *session) dialer(c *check) func(ctx context.Context, network, address string) (net.Conn, error) {
	if c.Test != nil {
		return s.runner.dialAnyNode
	}
	return s.runner.dial
}

// transport returns a transport with no proxy and no keep-alive, because the TLS server name can differ from one request to the
// next.
func (s *session) transport(c *check, host string) http.RoundTripper {
	if s.runner.Transport != nil {
		return s.runner.Transport
	}
	protocols := new(http.Protocols)
	protocols.SetHTTP1(c.Protocol == reachability.HTTP1)
	protocols.SetHTTP2(c.Protocol != reachability.HTTP1)
	protocols.SetUnencryptedHTTP2(c.Protocol != reachability.HTTP1)
	return &http.Transport{
		DialContext: s.dialer(c), TLSClientConfig: s.tls(c, host), TLSHandshakeTimeout: handshakeTimeout, Protocols: protocols,
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: headerLimit,
	}
}

// tls returns the TLS settings for a check. The certificate is verified only if c.Verify is set: no certificate can name a
// task's address, and the load balancer does not verify its targets' certificates either.
func (s *session) tls(c *check, host string) *tls.Config {
	return &tls.Config{ServerName: cmp.Or(cmp.Or(s.suite.tlsConfig, &config.CheckTLS{}).ServerName, host), RootCAs: s.suite.roots, InsecureSkipVerify: !c.Verify} //nolint:gosec // see above
}

// connect runs a TCP check.
func (s *session) connect(ctx context.Context, c *check) outcome {
	began := time.Now()
	conn, err := s.dialer(c)(ctx, "tcp", c.address(s.target))
	took := time.Since(began)
	if err == nil {
		defer func() { _ = conn.Close() }()
		if c.Test != nil {
			err = s.staysOpen(ctx, c, conn)
		}
	}
	if err != nil {
		return outcome{got: s.runner.describeError(ctx, err), Took: time.Since(began)}
	}
	return c.evaluate(&response{summary: "a connection", took: took}, s.values)
}

// staysOpen returns an error if the connection closes within closeDelay. A load balancer accepts a connection by itself, and
// then drops it if no task accepts.
func (s *session) staysOpen(ctx context.Context, c *check, conn net.Conn) error {
	if c.TLS {
		secure := tls.Client(conn, s.tls(c, c.Test.Host))
		if err := secure.HandshakeContext(ctx); err != nil {
			return err
		}
		conn = secure
	}
	if err := conn.SetReadDeadline(time.Now().Add(closeDelay)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}
