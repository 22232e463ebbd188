// Package manual holds the docs to the code.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/reason"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s (%v)", pattern, err)
	}
	return paths
}

func pages(t *testing.T) []string { return append(glob(t, "docs/*.md"), glob(t, "README.md")...) }

func TestEveryReasonCodeIsDocumentedWithItsNextStep(t *testing.T) {
	page := read(t, root+"/docs/operations.md")
	for _, code := range reason.Codes() {
		row := regexp.MustCompile(fmt.Sprintf("(?m)^\\| `%s` \\|.*$", code)).FindString(page)
		if next := (reason.Reason{Code: code}).Next(); !strings.HasSuffix(strings.ReplaceAll(row, "`", ""), "| "+next+" |") {
			t.Errorf("the row of %s is %q, and should end with %q", code, row, next)
		}
	}
}

func TestEveryWholeConfigLoads(t *testing.T) {
	for _, page := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
			if !strings.Contains("\n"+block[1], "\nservices:") {
				continue
			}
			if _, err := config.Parse(page, []byte(block[1])); err != nil {
				t.Error(err)
			}
		}
	}
	for _, path := range glob(t, "examples/*/cutover.yaml") {
		if _, err := config.Load(path); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(read(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
