package wire

import (
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
)

// Document is an untyped subtree of a request's form, for data that a service stores whole and reads little of. It
// never changes once decoded, so copies can share their subtrees. A list's items are fields named 1, 2 and so on.
type Document struct {
	Value  string
	Fields map[string]Document
}

func (n *node) document() Document {
	d := Document{Value: n.value}
	if len(n.children) > 0 {
		d.Fields = map[string]Document{}
	}
	for name, child := range n.children {
		d.Fields[name] = child.document()
	}
	return d
}

// At returns the subtree at a path, or an empty document if there is none.
func (d Document) At(path ...string) Document {
	for _, name := range path {
		d = d.Fields[name]
	}
	return d
}

// With returns a copy of the document in which the subtree at the path is replaced by part.
func (d Document) With(part Document, path ...string) Document {
	if len(path) == 0 {
		return part
	}
	fields := map[string]Document{}
	maps.Copy(fields, d.Fields)
	fields[path[0]] = d.Fields[path[0]].With(part, path[1:]...)
	return Document{Fields: fields}
}

// Items returns the items of a list, or nil if the document is not a list.
func (d Document) Items() (items []Document) {
	for {
		item, ok := d.Fields[strconv.Itoa(len(items)+1)]
		if !ok {
			return items
		}
		items = append(items, item)
	}
}

// MarshalXML implements xml.Marshaler. It uses the same names as the request, as AWS Query replies do.
func (d Document) MarshalXML(encoder *xml.Encoder, start xml.StartElement) error {
	if items := d.Items(); items != nil {
		return encoder.EncodeElement(items, start)
	}
	if d.Fields == nil {
		return encoder.EncodeElement(d.Value, start)
	}
	if err := encoder.EncodeToken(start); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		if err := encoder.EncodeElement(d.Fields[name], element(name)); err != nil {
			return err
		}
	}
	return encoder.EncodeToken(start.End())
}
