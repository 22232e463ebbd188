package cloudformation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// value is decoded JSON. The shape of a template's properties is known only once its intrinsic functions are resolved.
type value = any

type declaration struct {
	Type, Condition, DeletionPolicy string
	Properties                      map[string]value
	DependsOn                       value
}

// readTemplate returns the template's resources, and their logical ids in dependency order.
func readTemplate(text []byte) (map[string]declaration, []string, error) {
	var template struct{ Resources map[string]declaration }
	if err := json.Unmarshal(text, &template); err != nil {
		return nil, nil, fmt.Errorf("read the template: %w", err)
	}
	var order []string
	var visit func(path []string) error
	visit = func(path []string) error {
		id := path[len(path)-1]
		d, declared := template.Resources[id]
		switch {
		case slices.Contains(order, id) || strings.HasPrefix(id, "AWS::"):
			return nil
		case !declared:
			return fmt.Errorf("unresolved resource dependency: %s", strings.Join(path, " needs "))
		case slices.Index(path, id) < len(path)-1:
			return fmt.Errorf("circular dependency: %s", strings.Join(path, " needs "))
		}
		for _, needed := range slices.Sorted(slices.Values(append(stringsOf(d.DependsOn), references(d.Properties)...))) {
			if err := visit(append(path, needed)); err != nil {
				return err
			}
		}
		order = append(order, id)
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(template.Resources)) {
		if err := visit([]string{id}); err != nil {
			return nil, nil, err
		}
	}
	return template.Resources, order, nil
}

// stringsOf reads a value that is either one string or a list of strings.
func stringsOf(v value) (all []string) {
	switch v := v.(type) {
	case nil:
	case []value:
		for _, element := range v {
			all = append(all, stringsOf(element)...)
		}
	default:
		all = []string{fmt.Sprint(v)}
	}
	return all
}

func references(v value) (ids []string) {
	// An intrinsic function that can't be resolved is reported later, and only if its resource type is simulated.
	_, _ = lookup(func(id, _ string) (string, error) { ids = append(ids, id); return "", nil }).resolve(v)
	return ids
}

// lookup returns an attribute of a resource or, if the attribute is empty, the resource's Ref.
type lookup func(id, attribute string) (string, error)

// resolve evaluates the intrinsic functions in a value. It continues after an error, so that references finds every
// dependency.
func (find lookup) resolve(v value) (_ value, failure error) {
	child := func(v value) value {
		resolved, err := find.resolve(v)
		failure = cmp.Or(failure, err)
		return resolved
	}
	switch v := v.(type) {
	case []value:
		list := make([]value, len(v))
		for i, element := range v {
			list[i] = child(element)
		}
		return list, failure
	case map[string]value:
		object := map[string]value{}
		for name, member := range v {
			object[name] = child(member)
			if len(v) == 1 && (name == "Ref" || strings.HasPrefix(name, "Fn::")) {
				result, err := find.apply(name, object[name])
				return result, cmp.Or(failure, err)
			}
		}
		return object, failure
	}
	return v, nil
}

func (find lookup) apply(function string, argument value) (string, error) {
	arguments, _ := argument.([]value)
	values := stringsOf(argument)
	switch {
	case len(values) == 0:
	case function == "Ref":
		return find(values[0], "")
	case function == "Fn::GetAtt":
		id, attribute, _ := strings.Cut(strings.Join(values, "."), ".")
		return find(id, attribute)
	case function == "Fn::Join":
		return strings.Join(values[1:], values[0]), nil
	case function == "Fn::Sub" && len(arguments) == 2:
		variables, _ := arguments[1].(map[string]value)
		return find.substitute(values[0], variables)
	case function == "Fn::Sub":
		return find.substitute(values[0], nil)
	}
	return "", fmt.Errorf("the simulator does not implement %s of %v", function, argument)
}

var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

func (find lookup) substitute(text string, variables map[string]value) (_ string, failure error) {
	text = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := match[2 : len(match)-1]
		if literal, ok := strings.CutPrefix(name, "!"); ok {
			return "${" + literal + "}"
		}
		if v, ok := variables[name]; ok {
			return fmt.Sprint(v)
		}
		id, attribute, _ := strings.Cut(name, ".")
		found, err := find(id, attribute)
		failure = cmp.Or(failure, err)
		return found
	})
	return text, failure
}
