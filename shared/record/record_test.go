package record_test

import (
	"reflect"
	"testing"

	"github.com/cutover/cutover/shared/record"
)

// If a dynamodbav tag names no attribute, the SDK leaves the field empty and returns no error.
func TestEachFieldHasOneNameInJSONAndInTheTable(t *testing.T) {
	for field := range reflect.TypeFor[record.Record]().Fields() {
		if json, table := field.Tag.Get("json"), field.Tag.Get("dynamodbav"); json == "" || json != table {
			t.Errorf("%s is %q in JSON and %q in the table", field.Name, json, table)
		}
	}
}
