package smoke

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/cutover/cutover/internal/redact"
	"github.com/cutover/cutover/internal/verdict"
)

const (
	// excerptLimit is how much of a response a report shows, and errorLimit how much of an error.
	excerptLimit = 200
	errorLimit   = 500
	// quoteLimit leaves room for an excerpt's escapes.
	quoteLimit = 800
)

// outcome is what came of one try.
type outcome struct {
	passed bool
	// notRun is set where nothing was sent, and final where no retry could do better.
	notRun, final bool
	// expected is the part of the check that was not met. Empty, it is all of it.
	expected string
	got      remark
	took     time.Duration
}

func notRun(why string) outcome { return outcome{notRun: true, got: remark{words: "not run: " + why}} }

// remark is our own words, and then text from outside. That text stays apart until the report is written, since a
// value may become known as secret only after a response has shown it.
type remark struct {
	words, outside string
	limit          int
	quoted         bool
}

func citing(words string, outside []byte, limit int) *remark {
	return &remark{words: words, outside: string(outside[:min(len(outside), limit+redact.Lookahead)]), limit: limit}
}

func quoting(words string, outside []byte) *remark {
	r := citing(words, bytes.TrimSpace(outside), excerptLimit)
	r.quoted = true
	return r
}

func (r remark) after(words string) remark {
	r.words = words + r.words
	return r
}

func (r remark) text(secrets func() *redact.Set) string {
	limit, shown := r.limit, ""
	for limit < len(r.outside) && limit > r.limit-utf8.UTFMax && !utf8.RuneStart(r.outside[limit]) {
		limit--
	}
	if r.outside != "" {
		shown = secrets().Hide(r.outside, limit)
	}
	if r.quoted {
		shown = quote(shown)
	}
	if len(r.outside) > limit {
		shown += "..."
	}
	return r.words + shown
}

// quote spares JSON and HTML a backslash before each of their own quotes.
func quote(text string) string {
	if strings.Contains(text, `"`) {
		return "'" + verdict.Printable(text, quoteLimit) + "'"
	}
	return verdict.Printable(strconv.Quote(text), quoteLimit)
}

func quotePattern(pattern string) string { return "/" + verdict.Printable(pattern, quoteLimit) + "/" }

// trouble words an error of the network. ctx is the one that the attempt ran under.
func trouble(ctx context.Context, err error) remark {
	if slow, ok := errors.AsType[tooSlow](context.Cause(ctx)); ok {
		return remark{words: slow.Error()}
	}
	switch {
	case ctx.Err() != nil:
		return remark{words: "no answer before check_timeout"}
	case errors.Is(err, syscall.ECONNREFUSED):
		return remark{words: "connection refused"}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return remark{words: "the connection closed early"}
	}
	return *citing("", []byte(err.Error()), errorLimit)
}

// tooSlow is the cause of one request's own deadline.
type tooSlow time.Duration

func (t tooSlow) Error() string { return "no answer within " + time.Duration(t).String() }
