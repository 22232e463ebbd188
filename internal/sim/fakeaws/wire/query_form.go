package wire

import (
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"
)

// node is a node in the tree that a form's parameters make when their names are split at the dots.
type node struct {
	path, value string
	children    map[string]*node
}

func parseTree(form url.Values) *node {
	root := &node{}
	for key := range form {
		n := root
		for part := range strings.SplitSeq(key, ".") {
			if n.children == nil {
				n.children = map[string]*node{}
			}
			if n.children[part] == nil {
				n.children[part] = &node{path: strings.TrimPrefix(n.path+"."+part, ".")}
			}
			n = n.children[part]
		}
		n.value = form.Get(key)
	}
	return root
}

type formDecoder struct{ ec2 bool }

func (d formDecoder) decode(n *node, v reflect.Value) error {
	if v.Type() == reflect.TypeFor[Document]() {
		v.Set(reflect.ValueOf(n.document()))
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(n, v.Elem())
	case reflect.Struct:
		return d.decodeStruct(n, v)
	case reflect.Slice:
		return d.decodeList(n, v)
	case reflect.String:
		v.SetString(n.value)
	case reflect.Bool:
		b, err := strconv.ParseBool(n.value)
		if err != nil {
			return d.invalid("%s must be true or false, not %q", n.path, n.value)
		}
		v.SetBool(b)
	case reflect.Int, reflect.Int32, reflect.Int64:
		i, err := strconv.ParseInt(n.value, 10, v.Type().Bits())
		if err != nil {
			return d.invalid("%s must be an integer, not %q", n.path, n.value)
		}
		v.SetInt(i)
	default:
		return fmt.Errorf("the simulator cannot decode %s into a %s", n.path, v.Type())
	}
	return nil
}

func (d formDecoder) decodeStruct(n *node, v reflect.Value) error {
	for i := range v.NumField() {
		field, child := v.Type().Field(i), n
		if embedded := field.Anonymous && field.Type.Kind() == reflect.Struct; !embedded {
			if child = n.children[d.parameter(field)]; child == nil || !field.IsExported() {
				continue
			}
		}
		if err := d.decode(child, v.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d formDecoder) parameter(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("xml"), ",")
	name, _, _ = strings.Cut(name, ">")
	if d.ec2 && name != "" {
		name = strings.ToUpper(name[:1]) + name[1:]
	}
	return cmp.Or(field.Tag.Get("query"), name, field.Name)
}

// decodeList decodes a list into a slice. It also decodes a map, as a slice of its entries.
func (d formDecoder) decodeList(n *node, v reflect.Value) error {
	items := n
	if !d.ec2 {
		items = cmp.Or(n.children["member"], n.children["entry"], n)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items.children), len(items.children)))
	for i := range v.Len() {
		item := items.children[strconv.Itoa(i+1)]
		if item == nil {
			return d.invalid("%s has no item %d", n.path, i+1)
		}
		if err := d.decode(item, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d formDecoder) invalid(format string, args ...any) error {
	if d.ec2 {
		return Errorf("InvalidParameterValue", format, args...)
	}
	return Errorf("ValidationError", format, args...)
}
