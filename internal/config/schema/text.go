package schema

import (
	"reflect"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cutover/cutover/internal/config"
)

// textForms holds the schema of each type that implements UnmarshalText.
var textForms = map[reflect.Type]func() *jsonschema.Schema{
	reflect.TypeFor[config.Duration](): duration,
	reflect.TypeFor[config.Latency]():  duration,
	reflect.TypeFor[config.Statuses](): statuses,
	reflect.TypeFor[config.Repository](): func() *jsonschema.Schema {
		const name = `[a-z0-9._/-]+`
		return key{pattern: `arn:[a-z-]+:ecr:[a-z0-9-]+:[0-9]{12}:repository/` + name + `|(https://)?[0-9]{12}\.[A-Za-z0-9.-]+/` + name + `|` + name}.text()
	},
}

func duration() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: whole(`\+?(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+`)}
}

func statuses() *jsonschema.Schema {
	const part = `([1-5][0-9]{2}(\s*-\s*[1-5][0-9]{2})?|[1-5][xX]{2})`
	return &jsonschema.Schema{
		Types: []string{"integer", "string", "array"}, Minimum: new(100.0), Maximum: new(599.0),
		Pattern: whole(part + `(\s*,\s*` + part + `)*`), Items: reference("Statuses"),
	}
}

// text returns the schema of a key that the loader keeps as a string.
func (k key) text() *jsonschema.Schema {
	if len(k.words) > 0 {
		// An editor offers the enum's values as completions, and the pattern allows the other spellings.
		offered, pattern := &jsonschema.Schema{}, strings.Join(k.words, "|")
		for _, word := range k.words {
			offered.Enum = append(offered.Enum, word)
		}
		if k.anyCase {
			pattern = anyCase(pattern)
		}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{offered, {Type: "string", Pattern: whole(pattern)}}}
	}
	s := &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	if k.pattern != "" {
		s.Pattern = whole(k.pattern)
	}
	return s
}

// whole makes a pattern match a whole value, apart from the surrounding spaces that the loader trims.
func whole(pattern string) string { return `^\s*(` + pattern + `)\s*$` }

// anyCase makes a pattern case-insensitive. JSON Schema's patterns have no flag for that.
func anyCase(words string) string {
	var out strings.Builder
	for _, r := range words {
		if unicode.IsLetter(r) {
			out.WriteString(string([]rune{'[', unicode.ToUpper(r), unicode.ToLower(r), ']'}))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
