package release

import (
	"reflect"
	"testing"
	"time"
)

// A field that None misses is never read, and one that beyond or Took misses is read for ever.
func TestEveryNeedIsAskedForUntilItIsTaken(t *testing.T) {
	samples := map[reflect.Type]any{
		reflect.TypeFor[bool](): true, reflect.TypeFor[string](): "d-1",
		reflect.TypeFor[time.Time](): time.Unix(1, 0), reflect.TypeFor[[]Image](): []Image{{Tag: "v1"}}, reflect.TypeFor[[]string](): []string{"api:1"},
		reflect.TypeFor[[]Placement](): []Placement{{OnHosts: true}},
	}
	for field := range reflect.TypeFor[Needs]().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			sample, ok := samples[field.Type]
			if !ok {
				t.Fatalf("there is no sample of a %s", field.Type)
			}
			var (
				needs    Needs
				observed Observation
			)
			reflect.ValueOf(&needs).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(sample))
			if needs.beyond(observed.taken).None() {
				t.Error("it is not asked for")
			}
			observed.Took(needs)
			observed.Took(Needs{})
			if !needs.beyond(observed.taken).None() {
				t.Error("it is asked for again once taken")
			}
		})
	}
}
