// Package redact hides secret values in text that came from outside, however that text encodes or cuts them.
package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	// Mask stands for what was hidden.
	Mask = "[redacted]"
	// Lookahead is how much Hide must see past its limit, to know a secret that the limit cuts.
	Lookahead = 256

	// piece is the shortest part of a longer secret that is recognised.
	piece = 8
	// layers is how many escapings may lie over each other, as with a URL inside JSON.
	layers = 2
)

// Set is the values to hide.
type Set struct {
	pieces map[[piece]byte]struct{}
	// short holds the forms that are shorter than a piece, which are found only whole.
	short [][]byte
}

// New returns a set of the values.
func New(values ...string) *Set {
	s := &Set{pieces: map[[piece]byte]struct{}{}}
	for _, value := range values {
		s.add(value)
		s.add(strings.TrimSpace(value))
		quoted, _ := json.Marshal(value) // a string always encodes
		for _, form := range slices.Compact([]string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)}) {
			s.addBase64(base64.RawStdEncoding, form)
			s.addBase64(base64.RawURLEncoding, form)
		}
	}
	return s
}

// addBase64 adds a value as it looks at each of the three places where it can start in a longer text, such as user:password.
func (s *Set) addBase64(encoding *base64.Encoding, value string) {
	const tooCommon = 3
	s.add(encoding.EncodeToString([]byte(value)))
	for shift := range 3 {
		encoded := encoding.EncodeToString(append(make([]byte, shift), value...))
		// The characters at both ends also depend on the neighbours.
		if from, to := (shift*8+5)/6, (shift+len(value))*8/6; to-from > tooCommon {
			s.add(encoded[from:to])
		}
	}
}

func (s *Set) add(form string) {
	folded := fold([]byte(form))
	if len(folded) > 0 && len(folded) < piece && !slices.ContainsFunc(s.short, func(b []byte) bool { return bytes.Equal(b, folded) }) {
		s.short = append(s.short, folded)
	}
	for i := 0; i+piece <= len(folded); i++ {
		s.pieces[[piece]byte(folded[i:])] = struct{}{}
	}
}

// fold lowers ASCII letters, as servers do to hosts and header names, and keeps every offset.
func fold(text []byte) []byte {
	folded := slices.Clone(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return folded
}

// Hide returns the first limit bytes of text, with Mask in place of each stretch that gives away a value.
func (s *Set) Hide(text string, limit int) string {
	text = text[:min(len(text), limit+Lookahead)]
	hidden := make([]bool, len(text))
	if len(s.pieces)+len(s.short) > 0 {
		s.mark(plain(text), hidden, layers)
	}
	var out strings.Builder
	for i := range min(len(text), limit) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

func (s *Set) mark(v view, hidden []bool, depth int) {
	hide := func(from, to int) {
		for i := v.from[from]; i < v.to[to-1]; i++ {
			hidden[i] = true
		}
	}
	folded := fold(v.text)
	for i := range folded {
		if i+piece <= len(folded) {
			if _, found := s.pieces[[piece]byte(folded[i:])]; found {
				hide(i, i+piece)
			}
		}
		for _, form := range s.short {
			if bytes.HasPrefix(folded[i:], form) {
				hide(i, i+len(form))
			}
		}
	}
	if depth == 0 {
		return
	}
	for _, read := range escapings {
		if decoded, changed := v.decode(read); changed {
			s.mark(decoded, hidden, depth-1)
		}
	}
}
