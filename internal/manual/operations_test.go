package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/reason"
)

// rows returns the last cell of each row under a heading of the operations page, by the code in its first cell.
func rows(t *testing.T, heading string) map[string]string {
	all, section := map[string]string{}, ""
	for _, p := range passages(t, "docs/operations.md") {
		if p.level == 2 {
			section = p.text
		}
		if section != heading || !strings.HasPrefix(p.text, "|") {
			continue
		}
		cells := strings.Split(strings.Trim(p.text, "| "), " | ")
		for _, name := range (passage{text: cells[0]}).spans() {
			all[name] = strings.ReplaceAll(cells[len(cells)-1], "`", "")
		}
	}
	return all
}

func TestEveryReasonCodeIsDocumentedWithItsNextStep(t *testing.T) {
	documented := rows(t, "Reason codes")
	for _, code := range reason.Codes() {
		if got, want := documented[string(code)], (reason.Reason{Code: code}).Next(); got != want {
			t.Errorf("the next step for %s is %q, and should be %q", code, got, want)
		}
		delete(documented, string(code))
	}
	for code := range documented {
		t.Errorf("there is no reason code %s", code)
	}
}

// alarms reads the stack's source, since a synthesis would cost this package the CDK and Node.
func alarms(t *testing.T) []string {
	var source strings.Builder
	for _, path := range glob(t, "infra/*.go") {
		if !strings.HasSuffix(path, "_test.go") {
			source.WriteString(read(t, path))
		}
	}
	makers := regexp.MustCompile(`\.(New|Create)\w*Alarm\(`).FindAllString(source.String(), -1)
	table := regexp.MustCompile(`(?s)func newAlarms\(.*?\n\t}{\n(.*?)\n\t} {\n`).FindStringSubmatch(source.String())
	if len(makers) != 1 || table == nil {
		t.Fatal("the stack no longer makes all its alarms from the table in newAlarms")
	}
	var names []string
	for line := range strings.Lines(table[1]) {
		row := regexp.MustCompile(`^\s*{"([^"]+)",`).FindStringSubmatch(line)
		if row == nil {
			t.Fatalf("this line of newAlarms names no alarm: %s", line)
		}
		names = append(names, row[1])
	}
	return names
}

func TestEveryAlarmIsDocumentedWithItsNextStep(t *testing.T) {
	documented, created := rows(t, "Alarms"), alarms(t)
	for _, name := range created {
		if documented[name] == "" {
			t.Errorf("the alarm %s has no row with a next step", name)
		}
	}
	for name := range documented {
		if !slices.Contains(created, name) {
			t.Errorf("the stack creates no alarm %s", name)
		}
	}
}
