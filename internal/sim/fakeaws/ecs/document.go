package ecs

import (
	"encoding/json"
	"fmt"
)

// document is a JSON object that is kept whole, so that members unknown to the simulator survive.
type document map[string]json.RawMessage

// get decodes the named member. A missing member is not an error.
func (d document) get(name string, into any) error {
	if raw, ok := d[name]; ok {
		return json.Unmarshal(raw, into)
	}
	return nil
}

// fill sets each member that is missing or null from defaults, which is a JSON object literal.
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

// encode marshals a value that was decoded from JSON or built in this package, so marshalling cannot fail.
func encode(value any) json.RawMessage {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a %T is not JSON: %v", value, err))
	}
	return raw
}
