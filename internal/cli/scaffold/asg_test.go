package scaffold

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestAnAMIsNameLosesOnlyWhatChanges(t *testing.T) {
	for name, want := range map[string]string{
		"web-v1": "web-*", "web-prod-2026-01-02T10-04-05Z": "web-prod-*", "shop/web 1.4.2 (arm64)": "shop/web * (arm64)", "web_f3c9a2b": "web_*",
		"al2023-ami-2023.6.20260102.0-x86_64": "al2023-ami-*-x86_64", "golden": "golden*", "2026-01-02": "2026-01-02",
	} {
		if got := amiPattern(name); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

func TestTheASGTerraformEditsMatchTheExample(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var example string
	for _, name := range []string{"cutover.tf", "group.tf"} {
		text, err := os.ReadFile("../../../examples/asg/" + name)
		if err != nil {
			t.Fatal(err)
		}
		example += words(string(text))
	}
	blocks := regexp.MustCompile(`(?m)(^    .*\n)+`).FindAllString(fmt.Sprintf(asgEdits, "cutover", "web"), -1)
	if len(blocks) != 8 {
		t.Errorf("there are %d blocks", len(blocks))
	}
	for _, block := range blocks {
		if !strings.Contains(example, words(block)) {
			t.Errorf("the example lacks:\n%s", block)
		}
	}
}
