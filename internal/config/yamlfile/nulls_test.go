package yamlfile

import "testing"

func TestWithoutNullsDropsKeysAndLeavesTextAlone(t *testing.T) {
	got, err := WithoutNulls("a: null\nchecks:\n- b: null\n  body: |\n    \"c\": null\n  word: \"null\"\n- null\n")
	if want := "checks:\n    - body: |\n        \"c\": null\n      word: \"null\"\n    - null\n"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
