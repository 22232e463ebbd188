package reason_test

import (
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/domain/reason"
)

func TestEveryCodeHasANextStep(t *testing.T) {
	// The test reads the source because constants can't be listed at run time, and it must find a code that is missing from the
	// catalog.
	source, err := os.ReadFile("codes.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []reason.Code
	for _, match := range regexp.MustCompile(`Code += "([a-z_]+)"`).FindAllSubmatch(source, -1) {
		code := reason.Code(match[1])
		declared = append(declared, code)
		if next := reason.New(code, "").NextStep(); !strings.HasSuffix(next, ".") {
			t.Errorf("%s: the next step is %q, want a sentence", code, next)
		}
	}
	if slices.Sort(declared); !slices.Equal(declared, reason.Codes()) {
		t.Errorf("declared   %v\ncatalogued %v", declared, reason.Codes())
	}
}

func TestALogLineHasTheCodeAndTheNextStep(t *testing.T) {
	var line strings.Builder
	r := reason.New(reason.CheckFailed, "%s failed", "/100%d")
	r.Log(t.Context(), slog.New(slog.NewJSONHandler(&line, nil)), slog.String("service", "api"))
	if want := `"level":"WARN","msg":"/100%d failed","service":"api","code":"check_failed","next":"` + r.NextStep() + `"}`; !strings.Contains(line.String(), want) {
		t.Errorf("got %swant %s", line.String(), want)
	}
}
