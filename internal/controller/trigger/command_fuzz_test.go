package trigger_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cutover/cutover/internal/controller/trigger"
)

func FuzzParseCommand(f *testing.F) {
	for _, seed := range []string{
		`{"command": "look", "service": "api"}`,
		`{"command": "approve", "service": "api", "id": "1", "by": "ada", "subject": "api:latest@aa"}`,
		`{"command": "rollback", "service": "api", "id": "1", "by": "ada", "to": 3}`,
		`{"command": "deploy", "service": "api", "id": "1", "by": "ada", "note": "outage", "image": "v1", "repository": "api",
			"task_definition": 7, "subnets": ["subnet-1"], "security_groups": [], "now": true, "emergency": true}`,
		`{"command": "deploy", "service": "api", "id": "1", "by": "ada", "emergency": true}`,
		`{"command": "hold", "service": "api", "id": "1", "by": "ada\nlovelace"}`,
		`{"command": "hold", "service": "api", "id": "1", "by": "ada", "note": "` + strings.Repeat("é", 251) + `"}`,
		`{"command": "hold"}`, `{"command": "restart"}`, `{"command": 1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		c, ok := trigger.Parse(payload).(trigger.Command)
		if !ok {
			return
		}
		if c.Op != "look" && (c.ID == "" || c.By == "") || c.Emergency && c.Note == "" {
			t.Errorf("%+v doesn't say who or why", c)
		}
		// These fields are stored, logged and sent to people.
		for _, text := range slices.Concat([]string{c.Op, c.Service, c.ID, c.By, c.Note, c.Image, c.Repository}, c.Subnets, c.SecurityGroups) {
			if len(text) > 500 || strings.ContainsFunc(text, unicode.IsControl) {
				t.Errorf("%q is not one short line", text)
			}
		}
		sent, err := json.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c, trigger.Parse(sent), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("sent again (-first +second):\n%s", diff)
		}

		// Whoever can put an event on the bus chooses its detail.
		if _, ok := trigger.Parse([]byte(`{"source": "shop", "detail-type": "Order", "detail": ` + string(sent) + `}`)).(trigger.Command); ok {
			t.Error("an event's detail passes for a command")
		}
	})
}
