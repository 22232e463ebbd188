package yamlfile

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// jsonReader walks text that json.Valid has passed. Functions load JSON at every cold start, and both the YAML
// parser and json.Decoder's tokens are several times slower.
type jsonReader struct {
	doc  *Document
	rest string
	pos  Pos
}

func (d *Document) readJSON(text string) *Node {
	r := jsonReader{doc: d, rest: text, pos: start}
	return r.value(0)
}

// value returns nil once a limit is passed.
func (r *jsonReader) value(depth int) *Node {
	first := r.peek()
	n := &Node{Kind: Scalar, Pos: r.pos}
	switch first {
	case '{', '[':
		return r.collection(n, depth+1)
	case '"':
		n.Text = r.quoted()
	default:
		end := strings.IndexAny(r.rest, ",]} \t\n")
		if end < 0 {
			end = len(r.rest)
		}
		if n.Text = r.take(end); n.Text == "null" {
			n.Kind, n.Text = Null, ""
		}
	}
	return n
}

func (r *jsonReader) collection(n *Node, depth int) *Node {
	if depth > maxDepth {
		r.doc.tooDeep(r.pos)
		return nil
	}
	n.Kind = List
	if r.take(1) == "{" {
		n.Kind = Mapping
	}
	for count := 1; r.peek() != '}' && r.peek() != ']'; count++ {
		if count > maxEntries {
			r.doc.tooMany(r.pos)
			return nil
		}
		p := Pair{Pos: r.pos}
		if n.Kind == Mapping {
			p.Key = strings.TrimSpace(r.quoted())
		}
		if p.Value = r.value(depth); p.Value == nil {
			return nil
		}
		if n.Kind == List {
			n.addItem(p.Value)
			continue
		}
		if p.Value.Kind != Scalar {
			p.Value.Pos = p.Pos
		}
		r.doc.put(n, p)
	}
	r.take(1)
	return n
}

// peek moves to the next value or bracket, and returns its first byte.
func (r *jsonReader) peek() byte {
	for {
		switch c := r.rest[0]; c {
		case '\n':
			r.pos = Pos{r.pos.Line + 1, 1}
		case ' ', '\t', ',', ':':
			r.pos.Column++
		default:
			return c
		}
		r.rest = r.rest[1:]
	}
}

func (r *jsonReader) take(length int) string {
	text := r.rest[:length]
	r.rest = r.rest[length:]
	r.pos.Column += utf8.RuneCountInString(text)
	return text
}

func (r *jsonReader) quoted() string {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			escaped = true
			end++
		}
	}
	pos, literal := r.pos, r.take(end+1)
	if !escaped {
		return literal[1:end]
	}
	var text string
	if err := json.Unmarshal([]byte(literal), &text); err != nil {
		r.doc.ReportAt(pos, "this is not valid JSON: %v", err)
	}
	return text
}
