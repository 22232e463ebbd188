package yamlfile

import "slices"

// Kind is the shape of a Node.
type Kind uint8

// The kinds of Node.
const (
	// Invalid stands for a value whose problem has been reported.
	Invalid Kind = iota
	Null
	Scalar
	List
	Mapping
)

// Node is a value with aliases and merge keys resolved. Nodes are shared, so they must not be changed.
type Node struct {
	Kind Kind
	// Pos is where a scalar starts. For any other value that has a key, it is where the key starts.
	Pos Pos
	// Text is a scalar as it was written, without quotes or escapes: 1.10 is not the number 1.1.
	Text  string
	Items []*Node
	Pairs []Pair

	size int
}

// Pair is an entry of a mapping.
type Pair struct {
	Key   string
	Pos   Pos
	Value *Node
}

// Get returns the value of a key, or nil if n is not a mapping that has it.
func (n *Node) Get(key string) *Node {
	if n != nil {
		for _, p := range n.Pairs {
			if p.Key == key {
				return p.Value
			}
		}
	}
	return nil
}

// Size returns a lower bound on the bytes that it takes to write n without aliases.
func (n *Node) Size() int { return 1 + len(n.Text) + n.size }

// Without returns n without the keys for which drop returns true.
func (n *Node) Without(drop func(key string) bool) *Node {
	if n.Kind != Mapping {
		return n
	}
	kept := &Node{Kind: Mapping, Pos: n.Pos}
	for _, p := range n.Pairs {
		if !drop(p.Key) {
			kept.addPair(p)
		}
	}
	return kept
}

// MergedOver returns n merged over base, which may be nil. Mappings merge key by key. Any other value replaces the value in
// base.
func (n *Node) MergedOver(base *Node) *Node {
	if base == nil || base.Kind != Mapping || n.Kind != Mapping {
		return n
	}
	merged := &Node{Kind: Mapping, Pos: n.Pos}
	for _, p := range n.Pairs {
		p.Value = p.Value.MergedOver(base.Get(p.Key))
		merged.addPair(p)
	}
	for _, p := range base.Pairs {
		if n.Get(p.Key) == nil {
			merged.addPair(p)
		}
	}
	return merged
}

func (n *Node) addItem(item *Node) {
	n.Items = append(n.Items, item)
	n.size += item.Size()
}

func (n *Node) addPair(p Pair) {
	n.Pairs = append(n.Pairs, p)
	n.size += len(p.Key) + 1 + p.Value.Size()
}

// addUnique adds a pair to the mapping, or reports it if the mapping already has its key.
func (d *Document) addUnique(mapping *Node, p Pair) {
	if i := slices.IndexFunc(mapping.Pairs, func(q Pair) bool { return q.Key == p.Key }); i >= 0 {
		d.ReportAt(p.Pos, "key %s is already given on line %d; remove or rename one", Quote(p.Key), mapping.Pairs[i].Pos.Line)
		return
	}
	mapping.addPair(p)
}
