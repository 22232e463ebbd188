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
	// excerptLimit is how much of a response a report shows, and errorLimit how much of an error.
	excerptLimit = 200
	errorLimit   = 500
	// quoteLimit leaves room for an excerpt's escapes.
	quoteLimit = 800
	// A list has up to listLimit remarks, which share listRoom for their excerpts.
	listLimit, listRoom = 10, 500
)

// remark is our own words, and then text from outside. That text stays apart, so that it can be withheld.
type remark struct {
	words, outside string
	// size is that of the whole text, of which outside may be only the start.
	size, limit int
	quoted      bool
	// then is what follows in the same text.
	then []remark
}

func citing(words string, outside []byte, limit int) *remark {
	// A value that the limit cuts must still be whole when it is masked.
	return &remark{words: words, outside: string(outside[:min(len(outside), limit+captureLimit)]), size: len(outside), limit: limit}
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

// text writes the remark out, with the masked values hidden in its outside text. With no mask, it withholds all of that.
func (r remark) text(mask *strings.Replacer) string {
	var shown string
	if mask == nil && r.size > 0 {
		shown = withheld(r.size)
	} else if mask != nil || r.quoted {
		shown = r.excerpt(mask)
	}
	for _, next := range r.then {
		shown += next.text(mask)
	}
	return r.words + shown
}

func (r remark) excerpt(mask *strings.Replacer) string {
	shown, more := r.outside, ""
	if shown != "" {
		shown = mask.Replace(shown)
	}
	if limit := r.limit; len(shown) > limit {
		for limit > r.limit-utf8.UTFMax && !utf8.RuneStart(shown[limit]) {
			limit--
		}
		shown, more = shown[:limit], "..."
	}
	if r.quoted {
		shown = quote(shown)
	}
	return shown + more
}

func withheld(size int) string {
	return fmt.Sprintf("(%s, withheld as it may hold a secret)", phrase.Count(size, "byte"))
}

// written completes an outcome with its text. Once a task has been given a secret or a capture, it could repeat that
// in any encoding, so none of its text is kept. Before that, only values that it happens to know are masked.
func (r *Runner) written(ctx context.Context, suite *Suite, o outcome, learned []string) outcome {
	o.Cut = !o.Passed && ctx.Err() != nil
	if o.Passed || suite.confidential && !r.ShowResponses {
		o.Text = o.got.text(nil)
		return o
	}
	var pairs []string
	for _, value := range slices.AppendSeq(slices.Clone(learned), maps.Values(suite.facts.Secrets)) {
		if value = strings.TrimSpace(value); value != "" {
			pairs = append(pairs, value, "[redacted]")
		}
	}
	o.Text = o.got.text(strings.NewReplacer(pairs...))
	return o
}

// discreet withholds what a panic says, where that could be a secret.
func (s *Suite) discreet(err error) error {
	if p, ok := errors.AsType[*fault.Panic](err); ok && s.confidential {
		return &fault.Panic{Value: withheld(len(p.Value)), Stack: p.Stack}
	}
	return err
}

// numbered lists remarks so that each of what was expected can be paired with what came. One alone has no number.
func numbered(all []remark) remark {
	if len(all) == 1 {
		return all[0]
	}
	var list remark
	shown, joint := all[:min(len(all), listLimit)], ""
	for i, r := range shown {
		first := slices.IndexFunc(shown[:i], func(earlier remark) bool { return earlier.words == r.words && earlier.outside == r.outside })
		if first >= 0 && len(r.outside) > listRoom/listLimit {
			r = remark{words: fmt.Sprintf("the same as (%d)", first+1)}
		}
		r.limit = min(r.limit, listRoom/len(shown))
		list.then = append(list.then, r.after(fmt.Sprintf("%s(%d) ", joint, i+1)))
		joint = "; "
	}
	if more := len(all) - len(shown); more > 0 {
		list.then = append(list.then, remark{words: fmt.Sprintf("; and %d more", more)})
	}
	return list
}

// quote spares JSON and HTML a backslash before each of their own quotes.
func quote(text string) string {
	if strings.Contains(text, `"`) {
		return "'" + printable.String(text, quoteLimit) + "'"
	}
	return printable.String(strconv.Quote(text), quoteLimit)
}

func quotePattern(pattern string) string {
	return "/" + printable.String(pattern, quoteLimit) + "/"
}
