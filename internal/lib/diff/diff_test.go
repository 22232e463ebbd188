package diff

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyWhatDiffersIsListed(t *testing.T) {
	got, err := Between([]byte(`{"cpu": "256", "volumes": [], "containers": [
		{"name": "app", "command": ["a", "b"], "environment": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}], "ports": [{"port": 80}]}]}`),
		[]byte(`{"cpu": "256", "volumes": [{"name": "data"}], "containers": [
		{"name": "app", "command": ["a"], "environment": [{"name": "C", "value": ""}, {"name": "B", "value": "2"}], "ports": [{"port": 81}]}]}`), "environment")
	want := []Change{
		{Path: "containers[app].command", Old: new(`["a","b"]`), New: new(`["a"]`)},
		{Path: "containers[app].environment[A].value", Old: new("1"), Private: true},
		{Path: "containers[app].environment[C].value", New: new(""), Private: true},
		{Path: "containers[app].ports[0].port", Old: new("80"), New: new("81")},
		{Path: "volumes[data].name", New: new("data")},
	}
	if d := cmp.Diff(want, got); d != "" || err != nil {
		t.Error(err, d)
	}
}

func TestADocumentThatIsNotJSONIsRefused(t *testing.T) {
	if _, err := Between([]byte(`{}`), []byte(`{`)); err == nil {
		t.Error("no error")
	}
}
