package ecs

import (
	"encoding/json"
	"fmt"
)

// document is a JSON object kept whole, so that members which the simulator doesn't know survive.
type document map[string]json.RawMessage

// get decodes a member, if it is there.
func (d document) get(name string, into any) error {
	if raw, ok := d[name]; ok {
		return json.Unmarshal(raw, into)
	}
	return nil
}

// fill adds those members of a JSON object literal that the document lacks.
func (d document) fill(defaults string) {
	var members document
	if err := json.Unmarshal([]byte(defaults), &members); err != nil {
		panic(fmt.Sprintf("the defaults %s are not a JSON object: %v", defaults, err))
	}
	for name, value := range members {
		if d[name] == nil || string(d[name]) == "null" {
			d[name] = value
		}
	}
}

// encode marshals a value that was decoded from JSON or built here, and so cannot fail to.
func encode(value any) json.RawMessage {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a %T is not JSON: %v", value, err))
	}
	return raw
}
