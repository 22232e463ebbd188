// Package diff says how two JSON documents differ, setting by setting.
package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Change is one setting that differs. Old or New is nil if that document lacks the setting.
type Change struct {
	// Path locates the setting, as in containerDefinitions[app].environment[PORT].value.
	Path     string
	Old, New *string
	// Private marks a value that may be a secret.
	Private bool
}

// Between lists the changes, sorted by path. A list of named objects is compared by name, since AWS does not keep the order of
// some lists. A list of plain values is compared as a whole. A change at or below one of the private keys has Private set.
func Between(before, after []byte, private ...string) ([]Change, error) {
	sides := [2]flatDocument{}
	for i, document := range [][]byte{before, after} {
		if !json.Valid(document) {
			return nil, fmt.Errorf("document %d of the comparison is not JSON", i+1)
		}
		sides[i] = flatDocument{private: private, values: map[string]value{}}
		sides[i].add("", document, false)
	}
	paths := slices.Concat(slices.Collect(maps.Keys(sides[0].values)), slices.Collect(maps.Keys(sides[1].values)))
	slices.Sort(paths)
	var changes []Change
	for _, path := range slices.Compact(paths) {
		old, now := sides[0].values[path], sides[1].values[path]
		if old.text == nil || now.text == nil || *old.text != *now.text {
			changes = append(changes, Change{Path: path, Old: old.text, New: now.text, Private: old.private || now.private})
		}
	}
	return changes, nil
}

type value struct {
	text    *string
	private bool
}

// flatDocument holds a document's values by path.
type flatDocument struct {
	private []string
	values  map[string]value
}

type object map[string]json.RawMessage

func (f flatDocument) add(path string, data json.RawMessage, private bool) {
	var (
		members object
		list    []json.RawMessage
		text    string
	)
	switch {
	case json.Unmarshal(data, &members) == nil:
		for key, member := range members {
			f.add(strings.TrimPrefix(path+"."+key, "."), member, private || slices.Contains(f.private, key))
		}
	case json.Unmarshal(data, &list) == nil && (len(list) == 0 || bytes.HasPrefix(list[0], []byte("{"))):
		seen := map[string]bool{}
		for i, element := range list {
			name, rest := splitName(element)
			if name == "" || seen[name] {
				name, rest = fmt.Sprint(i), element
			}
			seen[name] = true
			f.add(path+"["+name+"]", rest, private)
		}
	case json.Unmarshal(data, &text) == nil:
		f.values[path] = value{&text, private}
	default:
		var compact bytes.Buffer
		_ = json.Compact(&compact, data) // Between has validated it
		f.values[path] = value{new(compact.String()), private}
	}
}

// splitName returns a list element's name, and the element without its name. An element that has only a name is returned whole.
func splitName(element json.RawMessage) (string, json.RawMessage) {
	var (
		members object
		names   struct{ Name, Key string }
	)
	if json.Unmarshal(element, &members) != nil || json.Unmarshal(element, &names) != nil {
		return "", element
	}
	maps.DeleteFunc(members, func(key string, _ json.RawMessage) bool {
		return strings.EqualFold(key, "name") || names.Name == "" && strings.EqualFold(key, "key")
	})
	if len(members) > 0 {
		element, _ = json.Marshal(members) // its members are valid JSON
	}
	return cmp.Or(names.Name, names.Key), element
}
