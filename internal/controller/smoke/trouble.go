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

// tooSlow is the cause of one request's own deadline.
type tooSlow time.Duration

func (t tooSlow) Error() string { return "no answer within " + time.Duration(t).String() }

// trouble words an error of the network. ctx is the one that the attempt ran under.
func (r *Runner) trouble(ctx context.Context, err error) remark {
	if slow, ok := errors.AsType[tooSlow](context.Cause(ctx)); ok {
		return remark{words: slow.Error()}
	}
	switch {
	case ctx.Err() != nil:
		return remark{words: "no answer before " + r.TimeoutName}
	case errors.Is(err, syscall.ECONNREFUSED):
		return remark{words: "connection refused"}
	case closedEarly(err):
		return remark{words: "the connection closed early"}
	}
	return *citing("", []byte(err.Error()), errorLimit)
}

func closedEarly(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// unanswered words the error of a request that got no response, which the wrong scheme may explain.
func (r *Runner) unanswered(ctx context.Context, err error, overTLS bool) remark {
	// net/http has no type for a malformed response, and quotes its start. These bytes start a TLS alert.
	const alert = `"\x15\x03`
	record, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case ctx.Err() != nil:
	case unverified:
		return r.trouble(ctx, err).after("a certificate that is not trusted or is for another name, which check_tls can fix: ")
	case notTLS && record.Conn != nil: // Conn is set only for the first record
		return remark{words: "an answer that is not TLS; the port seems to speak plain HTTP, so try http://"}
	case !overTLS && strings.Contains(err.Error(), alert):
		return remark{words: "an answer that is not HTTP; " + useHTTPS}
	case !overTLS && closedEarly(err):
		return remark{words: "the connection closed early; if the port speaks TLS, try https://"}
	case closedEarly(err):
		return remark{words: "the connection closed early; if the port speaks plain HTTP, try http://"}
	}
	return r.trouble(ctx, err)
}

// unfinished words the error of a body that could not be read.
func (r *Runner) unfinished(ctx context.Context, err error) remark {
	_, slow := errors.AsType[tooSlow](context.Cause(ctx))
	switch {
	case errors.Is(err, errEndless), errors.Is(err, errSpool):
		return remark{words: err.Error()}
	case slow:
		return remark{words: "a body that did not end in time"}
	case ctx.Err() != nil:
		// The request may have had only the last moment of the run.
		return remark{words: r.TimeoutName + " ended while the body was being read"}
	}
	return r.trouble(ctx, err)
}

// tlsRefusal is how Go, nginx, load balancers, Apache and Tomcat answer plain HTTP on a TLS port.
var tlsRefusal = regexp.MustCompile(`to (an )?HTTPS (server|port)|SSL-enabled server port|requires TLS`)

func asksForTLS(status int, body []byte) bool {
	return status == http.StatusBadRequest && tlsRefusal.Match(body)
}
