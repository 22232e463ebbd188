package vars

import (
	"strings"
	"testing"
)

func TestFillReplacesVariablesOnce(t *testing.T) {
	for text, want := range map[string]string{
		"$5 {a} $":                       "$5 {a} $",
		"${image.tag}-${secret.a}$":      "<${image.tag}>-<${secret.a}>$",
		"$${HOME} ${capture.b}":          "${HOME} <${capture.b}>",
		Literal("${x} $${image.tag} ${"): "${x} $${image.tag} ${",
	} {
		got, err := Fill(text, func(ref Ref, _ string) (string, error) { return "<" + ref.String() + ">", nil })
		if got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAWrongVariableGetsAdvice(t *testing.T) {
	for text, want := range map[string]string{
		"${image.tga}":     `did you mean "${image.tag}"?`,
		"${ image.tag }":   `did you mean "${image.tag}"?`,
		"${secrets.token}": `did you mean "${secret.token}"?`,
		"${HOME}":          "or $${ for a literal ${",
		"${secret.}":       "unknown variable",
		"${image.tag":      "lacks its }",
	} {
		if _, err := Refs(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}
