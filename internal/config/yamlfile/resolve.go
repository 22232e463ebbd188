package yamlfile

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// resolver turns a syntax tree into Nodes. An alias shares its anchor's Node, so an alias bomb is measured but never built.
type resolver struct {
	doc *Document
	// anchors holds the value of each anchored node, or nil while that value is being resolved.
	anchors map[*yaml.Node]*Node
	// bytes is the size of the file, plus what the aliases so far add to it.
	bytes int
	// overLimit is set once the file has passed a limit on size, depth or entries. Nothing more is resolved then.
	overLimit bool
}

// resolve returns the root value of a file of the given size, or nil if the file passes a limit.
func (d *Document) resolve(root *yaml.Node, size int) *Node {
	r := resolver{doc: d, anchors: map[*yaml.Node]*Node{}, bytes: size}
	if value := r.value(root, Pos{}, 1); !r.overLimit {
		return value
	}
	return nil
}

// value resolves a node at the given depth. key is the position of the node's key, or zero if it has none.
func (r *resolver) value(n *yaml.Node, key Pos, depth int) *Node {
	value, pos := &Node{Pos: posOf(n)}, cmp.Or(key, posOf(n))
	if n.Anchor != "" {
		r.anchors[n] = nil
		defer func() { r.anchors[n] = value }()
	}
	switch {
	case r.overLimit:
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!seq", "!!map"}, n.Tag):
		r.doc.ReportAt(value.Pos, "YAML tag %s is not supported; write the value itself, in quotes if it starts with !", Quote(n.Tag))
	case n.Kind == yaml.AliasNode:
		return r.alias(n)
	case n.Tag == "!!null":
		value.Kind, value.Pos = Null, pos
	case n.Kind == yaml.ScalarNode:
		value.Kind, value.Text = Scalar, unmask(n.Value, n.Style&yaml.DoubleQuotedStyle != 0)
		if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			// In a block without a final line break, such as |-, spaces at the end are invisible and never meant.
			value.Text = strings.TrimRight(value.Text, " ")
		}
	case depth > maxDepth:
		r.doc.reportTooDeep(value.Pos)
		r.overLimit = true
	case n.Kind == yaml.SequenceNode && r.withinEntryLimit(n.Content, 1):
		value.Kind, value.Pos = List, pos
		for _, item := range n.Content {
			value.addItem(r.value(item, Pos{}, depth+1))
		}
	case n.Kind == yaml.MappingNode && r.withinEntryLimit(n.Content, 2):
		value = r.mapping(n.Content, pos, depth)
	}
	// The syntax tree is larger than the Nodes. Freeing it as we go lowers the peak memory for a large file.
	n.Content = nil
	return value
}

func (r *resolver) withinEntryLimit(content []*yaml.Node, nodesPerEntry int) bool {
	if limit := maxEntries * nodesPerEntry; len(content) > limit {
		r.doc.reportTooManyEntries(posOf(content[limit]))
		r.overLimit = true
	}
	return !r.overLimit
}

func (r *resolver) alias(n *yaml.Node) *Node {
	target, visited := r.anchors[n.Alias]
	if target == nil {
		// An anchor that was never visited is inside a value whose problem has been reported.
		if visited {
			r.doc.ReportAt(posOf(n), "alias %s is inside its own anchor; a value cannot contain itself", Quote("*"+unmask(n.Value, false)))
		}
		return &Node{Pos: posOf(n)}
	}
	if r.bytes += target.Size(); r.bytes > r.doc.limits.Bytes {
		r.doc.ReportAt(posOf(n), "the file is too large with its anchors expanded; %s", r.doc.limits.Advice)
		r.overLimit = true
	}
	return target
}

// mapping resolves a mapping, whose content is its keys and values in turn.
func (r *resolver) mapping(content []*yaml.Node, pos Pos, depth int) *Node {
	mapping := &Node{Kind: Mapping, Pos: pos}
	var merged []*Node
	for entry := range slices.Chunk(content, 2) {
		keyPos, isMerge := posOf(entry[0]), entry[0].Tag == "!!merge"
		key, value := r.value(entry[0], Pos{}, depth+1), r.value(entry[1], keyPos, depth+1)
		switch {
		case isMerge && value.Kind == List:
			merged = append(merged, value.Items...)
		case isMerge:
			merged = append(merged, value)
		case entry[0].Tag == "!!null":
			// A key such as null or ~ is a name like any other.
			r.doc.addUnique(mapping, Pair{entry[0].Value, keyPos, value})
		case key.Kind == Scalar:
			r.doc.addUnique(mapping, Pair{strings.TrimSpace(key.Text), keyPos, value})
		case key.Kind != Invalid:
			r.doc.ReportAt(keyPos, "a key must be plain text")
		}
	}
	if len(merged) > 0 {
		r.merge(mapping, merged)
	}
	return mapping
}

// merge applies << by YAML's rule: the mapping's own keys win, and then the keys of the earliest source.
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
			// The source may have been meant to supply any key, so none must be reported as missing.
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
		r.doc.reportTooManyEntries(mapping.Pos)
		mapping.Kind = Invalid
	}
}
