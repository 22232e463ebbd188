package dynamodb

import (
	"encoding/json"

	"github.com/truora/minidyn/server"
)

// item marshals to JSON as DynamoDB does. minidyn's own encoding loses the type of an empty map, list or binary.
type item map[string]*server.AttributeValue

type value struct {
	*server.AttributeValue
	B []byte           `json:",omitzero"`
	L []value          `json:",omitzero"`
	M map[string]value `json:",omitzero"`
}

func (i item) MarshalJSON() ([]byte, error) { return json.Marshal(values(i)) }

func values(attributes map[string]*server.AttributeValue) map[string]value {
	if attributes == nil {
		return nil
	}
	out := make(map[string]value, len(attributes))
	for name, attribute := range attributes {
		out[name] = valueOf(attribute)
	}
	return out
}

func valueOf(attribute *server.AttributeValue) value {
	if attribute == nil {
		return value{}
	}
	v := value{AttributeValue: attribute, B: attribute.B, M: values(attribute.M)}
	if attribute.L != nil {
		v.L = make([]value, len(attribute.L))
		for i, element := range attribute.L {
			v.L[i] = valueOf(element)
		}
	}
	return v
}

func items(list []map[string]*server.AttributeValue) []item {
	out := make([]item, len(list))
	for i, attributes := range list {
		out[i] = attributes
	}
	return out
}
