package smoke

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	// A list has up to listLimit remarks, which share listRoom for their excerpts.
	listLimit, listRoom = 10, 500
)

// remark is our own words, and then text from outside. That text stays apart until the report is written, since a
// value may become known as secret only after a response has shown it.
type remark struct {
	words, outside string
	limit          int
	quoted         bool
	// then is what follows in the same text.
	then []remark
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
	for _, next := range r.then {
		shown += next.text(secrets)
	}
	return r.words + shown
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
		return "'" + verdict.Printable(text, quoteLimit) + "'"
	}
	return verdict.Printable(strconv.Quote(text), quoteLimit)
}

func quotePattern(pattern string) string { return "/" + verdict.Printable(pattern, quoteLimit) + "/" }
