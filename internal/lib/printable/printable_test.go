package printable

import "testing"

func TestStringEscapesAndCutsWholeCharacters(t *testing.T) {
	for text, want := range map[string]string{
		"é \"a\"":      `é "a"`,
		"\x1b\n\xff":   `\x1b\n\xff`,
		"\u202e\uffff": `\u202e\uffff`,
		"éééééé":       "éééééé",
		"ééééééé":      "éééé...",
	} {
		if got := String(text, 12); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
