package guard

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

func FuzzParseRequest(f *testing.F) {
	for _, seed := range []string{
		`{"op": "refresh", "service": "api"}`,
		`{"op": "settled", "service": "api", "plan": "p-1", "lease_minutes": -1}`,
		`{"op": "apply", "service": "api", "plan": "p-1", "lease_minutes": 9223372036854775807, "planned": {"status": "steady", "production_forward": "{}"}}`,
		`{"op": "apply", "service": "api", "plan": "p-1"}`,
		`{"op": "apply", "service": "api", "plan": "p-1", "root": "a@b", "run": "1", "planned": {"status": "steady"}}`,
		`{"op": "settled", "service": "api", "plan": "p-1", "routes": ["a"], "found": []}`,
		`{"op": "unlock", "service": "api"}`,
		`{"op": "plan", "service": "release#api", "plan": "p-1"}`,
		`{"op": "plan", "service": "api", "plan": "p\n"}`,
		`{"op": "` + strings.Repeat("é", 5000) + `"}`, `null`, `[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		r, err := ParseRequest(payload)
		if err != nil {
			if text := err.Error(); len(text) > 1024 || strings.ContainsAny(text, "\r\n") {
				t.Errorf("the error is not one short line: %q", text)
			}
			return
		}
		// These names become parts of the table's keys, in which # is the separator.
		names := []string{r.Service}
		if r.Op != opRefresh && r.Op != OpUnlock {
			names = append(names, r.Plan)
		}
		for _, name := range names {
			if name == "" || len(name) > 64 || strings.ContainsAny(name, "# \r\n") {
				t.Errorf("%q passes for a name", name)
			}
		}
		if h := r.holder(); r.Op == opApply && holderOf(h.key()) != h {
			t.Errorf("%+v comes back from a lease as %+v", h, holderOf(h.key()))
		}
		if lease := r.lease(); lease < time.Minute || lease > time.Hour {
			t.Errorf("%d minutes give a lease of %s", r.LeaseMinutes, lease)
		}
		sent, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := ParseRequest(sent); !reflect.DeepEqual(again, r) || err != nil {
			t.Errorf("sent again, %+v reads as %+v, %v", r, again, err)
		}
	})
}
