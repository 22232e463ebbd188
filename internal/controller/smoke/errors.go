package smoke

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const useHTTPS = "the port seems to speak TLS, so try https://"

// timeoutError is the context's cause when a single request times out.
type timeoutError time.Duration

func (t timeoutError) Error() string { return "no answer within " + time.Duration(t).String() }

// describeError describes a network error. ctx is the context that the attempt ran under.
func (r *Runner) describeError(ctx context.Context, err error) message {
	if slow, ok := errors.AsType[timeoutError](context.Cause(ctx)); ok {
		return message{prefix: slow.Error()}
	}
	switch {
	case ctx.Err() != nil:
		return message{prefix: "no answer before " + r.TimeoutName}
	case errors.Is(err, syscall.ECONNREFUSED):
		return message{prefix: "connection refused"}
	case closedEarly(err):
		return message{prefix: "the connection closed early"}
	}
	return *withExcerpt("", []byte(err.Error()), errorLimit)
}

func closedEarly(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// describeRequestError describes the error of a request that got no response, and says if the wrong scheme may be the cause.
func (r *Runner) describeRequestError(ctx context.Context, err error, overTLS bool) message {
	// net/http has no error type for a malformed response, but quotes its start. These bytes start a TLS alert.
	const alert = `"\x15\x03`
	record, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case ctx.Err() != nil:
	case unverified:
		return r.describeError(ctx, err).withPrefix("a certificate that is not trusted or is for another name, which check_tls can fix: ")
	case notTLS && record.Conn != nil: // Conn is set only for the first record
		return message{prefix: "an answer that is not TLS; the port seems to speak plain HTTP, so try http://"}
	case !overTLS && strings.Contains(err.Error(), alert):
		return message{prefix: "an answer that is not HTTP; " + useHTTPS}
	case !overTLS && closedEarly(err):
		return message{prefix: "the connection closed early; if the port speaks TLS, try https://"}
	case closedEarly(err):
		return message{prefix: "the connection closed early; if the port speaks plain HTTP, try http://"}
	}
	return r.describeError(ctx, err)
}

// describeBodyError describes an error from reading a response's body.
func (r *Runner) describeBodyError(ctx context.Context, err error) message {
	_, slow := errors.AsType[timeoutError](context.Cause(ctx))
	switch {
	case errors.Is(err, errBodyTooLarge), errors.Is(err, errSpool):
		return message{prefix: err.Error()}
	case slow:
		return message{prefix: "a body that did not end in time"}
	case ctx.Err() != nil:
		// The request may have started just before the run's deadline, so the task is not called slow.
		return message{prefix: r.TimeoutName + " ended while the body was being read"}
	}
	return r.describeError(ctx, err)
}

// plainHTTPRejected matches how Go, nginx, load balancers, Apache and Tomcat answer plain HTTP on a TLS port.
var plainHTTPRejected = regexp.MustCompile(`to (an )?HTTPS (server|port)|SSL-enabled server port|requires TLS`)

func asksForTLS(status int, body []byte) bool {
	return status == http.StatusBadRequest && plainHTTPRejected.Match(body)
}
