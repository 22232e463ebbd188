package yamlfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// resolver turns a syntax tree into Nodes. An alias shares its anchor's Node, so a bomb is counted but never built.
type resolver struct {
	doc     *Document
	anchors map[string]*Node // nil while the anchor's value is being read
	bytes   int              // the file, and what the aliases so far add to it

	// These serve a file that is read in pieces of at most so many bytes.
	most   int
	within outline
	miscut bool
}

func (r *resolver) pos(t *token.Token) Pos {
	pos := posOf(t)
	pos.Line += r.within.offset
	return pos
}

func (d *Document) readYAML(text string) *Node {
	if len(text) > pieceBytes {
		if root, ok := d.readInPieces(text, pieceBytes); ok {
			return root
		}
	}
	body, ok := d.parse(text)
	if !ok {
		return nil
	}
	r := resolver{doc: d, anchors: map[string]*Node{}, bytes: len(text)}
	root := r.value(body, Pos{})
	if r.tooLarge() {
		return nil
	}
	return root
}

func (r *resolver) tooLarge() bool { return r.bytes > r.doc.limits.Bytes }

// value resolves a node. key is the position of its key, or zero.
func (r *resolver) value(node ast.Node, key Pos) *Node {
	if node == nil {
		return &Node{Kind: Null, Pos: cmp.Or(key, start)}
	}
	own := r.pos(node.GetToken())
	if m, ok := node.(*ast.MappingNode); ok && !m.IsFlowStyle && len(m.Values) > 0 {
		own = r.pos(m.Values[0].Key.GetToken())
	}
	pos := cmp.Or(key, own)
	switch n := node.(type) {
	case *ast.AnchorNode:
		name := n.Name.GetToken().Value
		r.anchors[name] = nil
		value := r.value(n.Value, key)
		r.anchors[name] = value
		return value
	case *ast.AliasNode:
		return r.alias(n.Value.GetToken().Value, own)
	case *ast.TagNode:
		if tag := n.Start.Value; !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!seq", "!!map"}, tag) {
			r.doc.ReportAt(own, "YAML tag %s is not supported; write the value itself, in quotes if it starts with !", Quote(tag))
			return &Node{Pos: own}
		}
		return r.value(n.Value, key)
	case *ast.MappingKeyNode:
		return r.value(n.Value, key)
	case *ast.MappingNode:
		return r.mapping(n.Values, pos)
	case *ast.MappingValueNode:
		return r.mapping([]*ast.MappingValueNode{n}, pos)
	case *ast.SequenceNode:
		list := &Node{Kind: List, Pos: pos}
		for _, item := range n.Values {
			list.addItem(r.value(item, Pos{}))
		}
		return list
	case *ast.NullNode:
		if value, cut := r.cutAt(n); cut {
			return r.piece(value, key)
		}
		return &Node{Kind: Null, Pos: pos}
	case *ast.LiteralNode:
		return &Node{Kind: Scalar, Pos: own, Text: n.Value.Value}
	}
	return &Node{Kind: Scalar, Pos: own, Text: node.GetToken().Value}
}

func (r *resolver) alias(name string, pos Pos) *Node {
	target, defined := r.anchors[name]
	switch {
	case r.tooLarge():
	case !defined:
		advice := "define it further up, or put quotes around a value that starts with *"
		// Each search reads every anchor, so a file of nothing but wrong aliases gets few.
		if len(r.doc.problems) < 100 {
			if near := Nearest(name, slices.Sorted(maps.Keys(r.anchors))); near != "" {
				advice = "did you mean " + Quote("*"+near) + "?"
			}
		}
		r.doc.ReportAt(pos, "no anchor %s comes before this alias; %s", Quote("&"+name), advice)
	case target == nil:
		r.doc.ReportAt(pos, "alias %s is inside its own anchor; a value cannot contain itself", Quote("*"+name))
	default:
		r.bytes += target.Size()
		if !r.tooLarge() {
			return target
		}
		r.doc.ReportAt(pos, "the file is too large with its anchors expanded; %s", r.doc.limits.Advice)
	}
	return &Node{Pos: pos}
}

func (r *resolver) mapping(entries []*ast.MappingValueNode, pos Pos) *Node {
	mapping := &Node{Kind: Mapping, Pos: pos}
	var merged []*Node
	for _, entry := range entries {
		keyToken := entry.Key.GetToken()
		keyPos := r.pos(keyToken)
		key, value := r.value(entry.Key, Pos{}), r.value(entry.Value, keyPos)
		switch {
		case keyToken.Type == token.MergeKeyType && value.Kind == List:
			merged = append(merged, value.Items...)
		case keyToken.Type == token.MergeKeyType:
			merged = append(merged, value)
		case keyToken.Type == token.NullType:
			r.doc.put(mapping, Pair{keyToken.Value, keyPos, value})
		case key.Kind == Scalar:
			r.doc.put(mapping, Pair{strings.TrimSpace(key.Text), keyPos, value})
		case key.Kind != Invalid:
			r.doc.ReportAt(keyPos, "a key must be plain text")
		}
	}
	if len(merged) > 0 {
		r.merge(mapping, merged)
	}
	return mapping
}

// merge follows YAML's rule: a mapping's own keys win, then those of the earliest source.
func (r *resolver) merge(mapping *Node, sources []*Node) {
	taken := map[string]bool{}
	for _, p := range mapping.Pairs {
		taken[p.Key] = true
	}
	for _, source := range sources {
		if source.Kind != Mapping {
			if source.Kind != Invalid {
				r.doc.ReportAt(source.Pos, "only a mapping can be merged with <<; write <<: *anchor, where the anchor holds keys")
			}
			// What the mapping lacks is now unknown.
			mapping.Kind = Invalid
		}
		for _, p := range source.Pairs {
			if !taken[p.Key] {
				taken[p.Key] = true
				mapping.addPair(p)
			}
		}
	}
	if len(mapping.Pairs) > maxEntries {
		r.doc.tooMany(mapping.Pos)
		mapping.Kind = Invalid
	}
}
