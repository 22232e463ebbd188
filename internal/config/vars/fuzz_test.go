package vars

import (
	"slices"
	"strings"
	"testing"
)

func FuzzFill(f *testing.F) {
	for _, seed := range []string{"", "$5 {a}", "${image.tag}-${secret.a}$", "$${HOME} $$${capture.b}", "${", "${imag.tag}", "${secret.${x}}", "${\xff.\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Any text comes out unchanged, both as a variable's value and after Literal has escaped it.
		itself := func(Ref, string) (string, error) { return text, nil }
		for _, template := range []string{Literal(text), ImageTag.String()} {
			if got, err := Fill(template, itself); got != text || err != nil {
				t.Errorf("%q gives %q, %v; want %q", template, got, err, text)
			}
		}

		var asked []Ref
		var soFar string
		got, err := Fill(text, func(ref Ref, before string) (string, error) {
			if !ref.known() || !strings.Contains(text, ref.String()) || !strings.HasPrefix(before, soFar) {
				t.Errorf("asked for %s after %q", ref, before)
			}
			asked, soFar = append(asked, ref), before+"value"
			return "value", nil
		})
		refs, refsErr := Refs(text)
		switch {
		case (err == nil) != (refsErr == nil) || !slices.Equal(refs, asked):
			t.Errorf("Refs = %v, %v, but Fill asked for %v and gave %v", refs, refsErr, asked, err)
		case err == nil && !strings.HasPrefix(got, soFar):
			t.Errorf("the result %q does not start with %q", got, soFar)
		case err != nil && (got != "" || strings.ContainsAny(err.Error(), "\r\n")):
			t.Errorf("Fill = %q, %q; want no text and an error of one line", got, err)
		}
	})
}
