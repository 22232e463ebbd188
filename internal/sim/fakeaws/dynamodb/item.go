package dynamodb

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws"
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

// size estimates an item's size in bytes, as DynamoDB counts it. It leaves out sets.
func size(attributes map[string]*server.AttributeValue) (total int) {
	for name, v := range attributes {
		total += len(name) + valueSize(v)
	}
	return total
}

func valueSize(v *server.AttributeValue) int {
	if v == nil {
		return 0
	}
	total := len(aws.ToString(v.S)) + len(aws.ToString(v.N))/2 + len(v.B) + size(v.M)
	for _, element := range v.L {
		total += valueSize(element)
	}
	return max(total, 1)
}
