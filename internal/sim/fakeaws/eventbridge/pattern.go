package eventbridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// maxPattern is EventBridge's default quota for the length of an event pattern, in characters.
const maxPattern = 2048

// value is a decoded JSON value. Numbers are kept as written, because EventBridge compares them as text.
type value = any

func decode(text []byte) (v value) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // callers have checked that the text is JSON
	return v
}

// fields holds an event's leaf values by dotted path. The elements of an array all share the array's path.
type fields map[string][]value

func flatten(event []byte) fields {
	f := fields{}
	f.add("", decode(event))
	return f
}

func (f fields) add(path string, v value) {
	switch v := v.(type) {
	case map[string]value:
		for key, child := range v {
			f.add(join(path, key), child)
		}
	case []value:
		for _, child := range v {
			f.add(path, child)
		}
	default:
		f[path] = append(f[path], v)
	}
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// pattern is a compiled event pattern. It matches an event that meets all its conditions.
type pattern []func(fields) bool

func (p pattern) matches(f fields) bool {
	return !slices.ContainsFunc(p, func(holds func(fields) bool) bool { return !holds(f) })
}

func parsePattern(text string) (pattern, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return nil, fmt.Errorf("the pattern is not JSON: %w", err)
	}
	if compact.Len() > maxPattern {
		return nil, fmt.Errorf("the pattern has %d characters, and the limit is %d", compact.Len(), maxPattern)
	}
	return compile("", decode(compact.Bytes()))
}

func compile(path string, v value) (pattern, error) {
	object, _ := v.(map[string]value)
	if len(object) == 0 {
		return nil, fmt.Errorf("the pattern needs an array, or an object that is not empty, at %q", path)
	}
	var p pattern
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var conditions pattern
		var err error
		switch list, isList := object[key].([]value); {
		case key == "$or":
			conditions, err = compileOr(path, list)
		case isList:
			conditions, err = compileField(join(path, key), list)
		default:
			conditions, err = compile(join(path, key), object[key])
		}
		if err != nil {
			return nil, err
		}
		p = append(p, conditions...)
	}
	return p, nil
}

func compileOr(path string, list []value) (_ pattern, err error) {
	if len(list) < 2 {
		return nil, errors.New("$or needs an array of at least two patterns")
	}
	branches := make([]pattern, len(list))
	for i, v := range list {
		if branches[i], err = compile(path, v); err != nil {
			return nil, err
		}
	}
	return pattern{func(f fields) bool {
		return slices.ContainsFunc(branches, func(p pattern) bool { return p.matches(f) })
	}}, nil
}

func compileField(path string, list []value) (pattern, error) {
	if len(list) == 0 {
		return nil, fmt.Errorf("the pattern has an empty array at %q", path)
	}
	var matchers []matcher
	mayBeAbsent := false
	for _, v := range list {
		if object, _ := v.(map[string]value); len(object) == 1 && object["exists"] == false {
			mayBeAbsent = true
			continue
		}
		m, err := compileMatcher(v)
		if err != nil {
			return nil, fmt.Errorf("the pattern at %q: %w", path, err)
		}
		matchers = append(matchers, m)
	}
	wanted := anyOf(matchers)
	return pattern{func(f fields) bool {
		return mayBeAbsent && len(f[path]) == 0 || slices.ContainsFunc(f[path], wanted)
	}}, nil
}
