package smoke

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/phrase"
	"github.com/cutover/cutover/internal/lib/printable"
)

const (
	// excerptLimit is how many bytes of a response a report shows, and errorLimit is the same for an error.
	excerptLimit = 200
	errorLimit   = 500
	// quoteLimit leaves room for an excerpt's escapes.
	quoteLimit = 800
	// A numbered list has up to listLimit messages, whose excerpts share listExcerptLimit bytes.
	listLimit, listExcerptLimit = 10, 500
)

// message is cutover's own text (prefix), followed by text from a response or an error (untrusted). The two are kept apart so
// that the untrusted text can be withheld.
type message struct {
	prefix, untrusted string
	// size is the length of the original text, of which untrusted may be only the start.
	size, limit int
	quoted      bool
	// suffixes are further messages that follow this one.
	suffixes []message
}

func withExcerpt(words string, untrusted []byte, limit int) *message {
	// Extra bytes are kept so that a secret which straddles the limit is still whole when it is masked.
	return &message{prefix: words, untrusted: string(untrusted[:min(len(untrusted), limit+captureLimit)]), size: len(untrusted), limit: limit}
}

func withQuotedExcerpt(words string, untrusted []byte) *message {
	m := withExcerpt(words, bytes.TrimSpace(untrusted), excerptLimit)
	m.quoted = true
	return m
}

func (m message) withPrefix(words string) message {
	m.prefix = words + m.prefix
	return m
}

// text renders the message, and applies the mask to its untrusted text. With a nil mask, it withholds all untrusted text.
func (m message) text(mask *strings.Replacer) string {
	var shown string
	if mask == nil && m.size > 0 {
		shown = withheld(m.size)
	} else if mask != nil || m.quoted {
		shown = m.excerpt(mask)
	}
	for _, next := range m.suffixes {
		shown += next.text(mask)
	}
	return m.prefix + shown
}

func (m message) excerpt(mask *strings.Replacer) string {
	shown, more := m.untrusted, ""
	if shown != "" {
		shown = mask.Replace(shown)
	}
	if limit := m.limit; len(shown) > limit {
		for limit > m.limit-utf8.UTFMax && !utf8.RuneStart(shown[limit]) {
			limit--
		}
		shown, more = shown[:limit], "..."
	}
	if m.quoted {
		shown = quote(shown)
	}
	return shown + more
}

func withheld(size int) string {
	return fmt.Sprintf("(%s, withheld as it may hold a secret)", phrase.Count(size, "byte"))
}

// renderOutcome fills in an outcome's Text. A task that has been sent a secret or a capture could repeat it in any encoding, so
// for a confidential suite no response text is kept. Otherwise the text is shown, with known sensitive values masked.
func (r *Runner) renderOutcome(ctx context.Context, suite *Suite, o outcome, sensitive []string) outcome {
	o.Interrupted = !o.Passed && ctx.Err() != nil
	if o.Passed || suite.confidential && !r.ShowResponses {
		o.Text = o.got.text(nil)
		return o
	}
	var pairs []string
	for _, value := range slices.AppendSeq(slices.Clone(sensitive), maps.Values(suite.variables.Secrets)) {
		if value = strings.TrimSpace(value); value != "" {
			pairs = append(pairs, value, "[redacted]")
		}
	}
	o.Text = o.got.text(strings.NewReplacer(pairs...))
	return o
}

// redactPanic withholds a panic's value if the suite is confidential, since the value could be a secret.
func (s *Suite) redactPanic(err error) error {
	if p, ok := errors.AsType[*fault.Panic](err); ok && s.confidential {
		return &fault.Panic{Value: withheld(len(p.Value)), Stack: p.Stack}
	}
	return err
}

// numbered joins messages into a numbered list, so that each expectation can be paired with its result. A single message gets
// no number.
func numbered(all []message) message {
	if len(all) == 1 {
		return all[0]
	}
	var list message
	shown, separator := all[:min(len(all), listLimit)], ""
	for i, m := range shown {
		first := slices.IndexFunc(shown[:i], func(earlier message) bool { return earlier.prefix == m.prefix && earlier.untrusted == m.untrusted })
		if first >= 0 && len(m.untrusted) > listExcerptLimit/listLimit {
			m = message{prefix: fmt.Sprintf("the same as (%d)", first+1)}
		}
		m.limit = min(m.limit, listExcerptLimit/len(shown))
		list.suffixes = append(list.suffixes, m.withPrefix(fmt.Sprintf("%s(%d) ", separator, i+1)))
		separator = "; "
	}
	if more := len(all) - len(shown); more > 0 {
		list.suffixes = append(list.suffixes, message{prefix: fmt.Sprintf("; and %d more", more)})
	}
	return list
}

// quote uses single quotes around text that has double quotes, so that JSON and HTML are shown without backslashes.
func quote(text string) string {
	if strings.Contains(text, `"`) {
		return "'" + printable.String(text, quoteLimit) + "'"
	}
	return printable.String(strconv.Quote(text), quoteLimit)
}

func quotePattern(pattern string) string {
	return "/" + printable.String(pattern, quoteLimit) + "/"
}
