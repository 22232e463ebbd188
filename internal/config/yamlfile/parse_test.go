package yamlfile_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

func read(text string) *yamlfile.Document {
	return yamlfile.Read([]byte(text), yamlfile.Limits{Bytes: 1 << 20})
}

func TestTextThatYAML11MisreadsStaysAsWritten(t *testing.T) {
	for text, want := range map[string]string{
		`{k: /search?q=1}`:                "/search?q=1",
		`{k: what ? now}`:                 "what ? now",
		"? k\n: v":                        "v",
		`{k: ::1}`:                        "::1",
		`{"k": "a\/b\\/ \ud83d\ude80"}`:   `a/b\/ 🚀`,
		`k: '^a\/\ud83d'`:                 `^a\/\ud83d`,
		"{\"k\"\n: \"\x7f\u0085\u2028\"}": "\x7f\u0085\u2028",
		"k: a # b\u2028c: d":              "a",
		"a: &base.v1 x\nk: *base.v1":      "x",
		"k: a &b.c *d.e":                  "a &b.c *d.e",
		"k: |-\n  a \n  b \n":             "a \nb",
	} {
		if doc := read(text); doc.Problems() != nil || doc.Root.Get("k").Text != want {
			t.Errorf("%q gives %+v and %v, want %q", text, doc.Root.Get("k"), doc.Problems(), want)
		}
	}
}

func TestASyntaxErrorNamesItsOwnLine(t *testing.T) {
	above, below := "a:\n"+strings.Repeat("  # note\n  b: 1\n", 20), strings.Repeat("\n# note\n", 20)+"z: 1\n"
	for _, mistake := range []string{" c: 1", "  - c", "  c", "  c: [d", "  c: 'd", "  c: d: e", "  c: *d", "  c: \xff", "  c: @d"} {
		if problems := read(above + mistake + below).Problems(); len(problems) != 1 || problems[0].Line != 42 {
			t.Errorf("%q on line 42 gives %v", mistake, problems)
		}
	}
}
