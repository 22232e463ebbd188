// Package yamlfile reads a YAML or JSON file into structs, by their json tags, and collects every problem in it with
// its position.
//
// A Document remembers where each decoded field was written. Validation names a field by its address:
//
//	if doc.Has(&check.Path) && check.Path == "" {
//		doc.Reportf(&check.Path, "path is empty")
//	}
package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// No sensible file comes near these limits. They bound the recursion, and the search for repeated keys, which is quadratic.
const (
	maxDepth   = 32
	maxEntries = 2000
)

// Limits bounds what Read accepts.
type Limits struct {
	// Bytes is the greatest size of the file, with its aliases expanded.
	Bytes int
	// Advice is appended to the message for a file or a collection that is too large.
	Advice string
}

// Pos is a position in a file. Line and Column count from 1, and Column counts characters.
type Pos struct{ Line, Column int }

// Compare orders positions as they come in the file.
func (p Pos) Compare(q Pos) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

var fileStart = Pos{1, 1}

// Problem is one thing that is wrong with a file.
type Problem struct {
	Pos
	Message string
}

// Document is a file's content and the problems found in it so far.
type Document struct {
	// Root is nil if the file could not be read at all. Problems then says why.
	Root *Node

	limits   Limits
	problems map[Problem]string // by position and kind of message
	sources  map[any]source     // by the address of a decoded field
}

// source is the node that a field was decoded from. If the field is not valid, its problem has been reported.
type source struct {
	node  *Node
	valid bool
}

// Read parses a file's bytes.
func Read(data []byte, limits Limits) *Document {
	d := &Document{limits: limits, problems: map[Problem]string{}}
	if len(data) > limits.Bytes {
		d.ReportAt(fileStart, "the file is too large; %s", limits.Advice)
		return d
	}
	// The parser could decode UTF-16 itself, but mask and the hints for syntax errors need the text before it does.
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // damaged UTF-16 becomes U+FFFD, and is no error
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(string(data), "\uFEFF"))
	if root := d.parse(text); root != nil {
		d.Root = d.resolve(root, len(text))
	}
	return d
}

// Has reports whether the file gives the field at this address, in a form that could be decoded.
func (d *Document) Has(field any) bool { return d.sources[field].valid }

// Missing reports whether the field is absent from the file. A misspelt key or a wrong value does not count as absent.
func (d *Document) Missing(field any) bool { return d.sources[field].node == nil }

// Pos returns where the field at this address is written, or the start of the file if it is missing.
func (d *Document) Pos(field any) Pos {
	if n := d.sources[field].node; n != nil {
		return n.Pos
	}
	return fileStart
}

// Entries returns the pairs of the map at this address. Validation needs them for positions, because a map's values have no
// address.
func (d *Document) Entries(field any) []Pair {
	if !d.Has(field) {
		return nil
	}
	return d.sources[field].node.Pairs
}

// Reportf adds a problem at the field with this address.
func (d *Document) Reportf(field any, format string, args ...any) {
	d.ReportAt(d.Pos(field), format, args...)
}

// Rejectf is like Reportf, and also stops further validation of the value: Has returns false for it from now on.
func (d *Document) Rejectf(field any, format string, args ...any) {
	d.Reportf(field, format, args...)
	d.sources[field] = source{node: d.sources[field].node}
}

// ReportAt adds a problem. Only the first problem with a given position and format is kept, so that a value which is decoded
// many times, through aliases or defaults, is reported once.
func (d *Document) ReportAt(pos Pos, format string, args ...any) {
	kind := Problem{pos, format}
	if _, seen := d.problems[kind]; !seen {
		d.problems[kind] = fmt.Sprintf(format, args...)
	}
}

// Problems returns the problems in the file's order.
func (d *Document) Problems() []Problem {
	var all []Problem
	for kind, message := range d.problems {
		all = append(all, Problem{kind.Pos, message})
	}
	slices.SortFunc(all, func(a, b Problem) int {
		return cmp.Or(a.Compare(b.Pos), cmp.Compare(a.Message, b.Message))
	})
	return all
}

// Quote quotes a user's text for a message. It escapes control characters and truncates long text.
func Quote(text string) string {
	const maxRunes = 160
	count := 0
	for i := range text {
		if count++; count > maxRunes {
			return strconv.Quote(text[:i]) + "..."
		}
	}
	return strconv.Quote(text)
}

func (d *Document) reportTooDeep(pos Pos) {
	d.ReportAt(pos, "values are nested more than %d levels deep", maxDepth)
}

func (d *Document) reportTooManyEntries(pos Pos) {
	d.ReportAt(pos, "this list or mapping has more than %d entries; %s", maxEntries, d.limits.Advice)
}
