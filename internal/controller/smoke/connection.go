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
	// handshakeTimeout ends the dial or handshake of a request that was given up, which net/http leaves running.
	handshakeTimeout = requestTimeout + time.Second
	// headerLimit is also an Application Load Balancer's.
	headerLimit = 32 << 10
	// hangUpTime is how long a load balancer that has accepted a connection takes to find that no task does.
	hangUpTime = 200 * time.Millisecond
)

func (v *visit) dialer(c *check) func(ctx context.Context, network, address string) (net.Conn, error) {
	if c.Test != nil {
		return v.runner.dialAnyNode
	}
	return v.runner.dial
}

// transport uses no proxy and keeps no connection. The server's name can differ from one request to the next.
func (v *visit) transport(c *check, host string) http.RoundTripper {
	if v.runner.Transport != nil {
		return v.runner.Transport
	}
	protocols := new(http.Protocols)
	protocols.SetHTTP1(c.Protocol == reachability.HTTP1)
	protocols.SetHTTP2(c.Protocol != reachability.HTTP1)
	protocols.SetUnencryptedHTTP2(c.Protocol != reachability.HTTP1)
	return &http.Transport{
		DialContext: v.dialer(c), TLSClientConfig: v.tls(c, host), TLSHandshakeTimeout: handshakeTimeout, Protocols: protocols,
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: headerLimit,
	}
}

// tls verifies no certificate unless the plan says so: none can name a task's address, and the load balancer verifies none either.
func (v *visit) tls(c *check, host string) *tls.Config {
	return &tls.Config{ServerName: cmp.Or(cmp.Or(v.suite.trust, &config.CheckTLS{}).ServerName, host), RootCAs: v.suite.roots, InsecureSkipVerify: !c.Verify} //nolint:gosec // see above
}

// connect makes a TCP check.
func (v *visit) connect(ctx context.Context, c *check) outcome {
	began := time.Now()
	conn, err := v.dialer(c)(ctx, "tcp", c.address(v.target))
	took := time.Since(began)
	if err == nil {
		defer func() { _ = conn.Close() }()
		if c.Test != nil {
			err = v.staysOpen(ctx, c, conn)
		}
	}
	if err != nil {
		return outcome{got: v.runner.trouble(ctx, err), Took: time.Since(began)}
	}
	return c.judge(&response{summary: "a connection", took: took}, v.values)
}

// staysOpen tells a task's connection from one that the load balancer accepted by itself, and then drops.
func (v *visit) staysOpen(ctx context.Context, c *check, conn net.Conn) error {
	if c.TLS {
		secure := tls.Client(conn, v.tls(c, c.Test.Host))
		if err := secure.HandshakeContext(ctx); err != nil {
			return err
		}
		conn = secure
	}
	if err := conn.SetReadDeadline(time.Now().Add(hangUpTime)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}
