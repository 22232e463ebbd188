package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
)

const twoMB = 2 << 20

// repeat formats each number from 0 to count-1, and joins the results.
func repeat(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// manyServices returns a config with that many services, which all take the checks from defaults.
func manyServices(services int, checks string) string {
	return "defaults:\n  ecs: {cluster: shop}\n  checks:\n" + checks + "services:\n" + repeat(services,
		"  s%[1]d:\n    codedeploy: {application: shop, deployment_group: g%[1]d}\n    images: [{repository: shop/s%[1]d, tag: latest}]\n")
}

func checks(count int) string { return repeat(count, "  - {path: /check/%d, status: 200}\n") }

func TestTheMostServicesAndChecksLoad(t *testing.T) {
	cfg := parse(t, manyServices(500, checks(100)))
	if len(cfg.Services) != 500 || len(cfg.Services["s499"].Checks) != 100 {
		t.Errorf("got %d services, the last with %d checks", len(cfg.Services), len(cfg.Services["s499"].Checks))
	}
}

func TestTheLargestAcceptedConfigStillLoadsAsJSON(t *testing.T) {
	// JSON takes six bytes for each <.
	withBody := func(length int) string {
		return manyServices(100, "  - {path: /, body_contains: '"+strings.Repeat("<", length)+"'}\n")
	}
	refused := sort.Search(4096, func(length int) bool {
		_, err := config.Parse("f", []byte(withBody(length)))
		return err != nil
	})
	if size := len(marshal(t, parse(t, withBody(refused-1)))); size > twoMB || size <= twoMB-600 {
		t.Errorf("the largest accepted config takes %d bytes", size)
	}
	wantProblem(t, withBody(refused), "too large with their defaults filled in")
}

func TestPastALimitNothingElseIsRead(t *testing.T) {
	bomb := "x-0: &a0 [a, a]\n"
	for i := range 100 {
		bomb += fmt.Sprintf("x-%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i)
	}
	var nested strings.Builder
	for i := range 100 {
		nested.WriteString(strings.Repeat(" ", i) + "a:\n")
	}
	for name, c := range map[string]struct{ text, want string }{
		"services":          {manyServices(501, checks(1)) + "wrong: 1", "there are 501 services, and the limit is 500"},
		"far more services": {manyServices(3000, checks(1)), "at most 500 services"},
		"checks":            {manyServices(3, checks(101)) + "wrong: 1", "3:3: there are 101 checks, and the limit is 100"},
		"defaults":          {manyServices(500, "  - path: /"+strings.Repeat("a", 5000)+"\n"), "too large with their defaults filled in"},
		"alias bomb":        {bomb, "too large with its anchors expanded"},
		"brackets":          {"a: " + strings.Repeat("[", 50000), "nested more than 32 levels"},
		"dashes":            {strings.Repeat("- ", 50000), "nested more than 32 levels"},
		"indentation":       {nested.String(), "33:33: values are nested more than 32 levels"},
		"JSON depth":        {strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "nested more than 32 levels"},
		"JSON entries":      {"[" + repeat(3000, "%d,") + "0]", "more than 2000 entries"},
		"tags on tags":      {"a: " + strings.Repeat("!a ", 5000), "not valid YAML"},
		"long key":          {strings.Repeat("k", 5000) + ": 1", "not valid YAML"},
	} {
		t.Run(name, func(t *testing.T) { wantProblem(t, c.text, c.want) })
	}
}

func TestLoadTakesTwoMegabytesAndNoMore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cutover.yaml")
	for size, accepted := range map[int]bool{twoMB: true, twoMB + 1: false} {
		const head = "services: {}\n#"
		if err := os.WriteFile(path, []byte(head+strings.Repeat("a", size-len(head))), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(path); (err == nil) != accepted || err != nil && !strings.Contains(err.Error(), "2 MB") {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, services := range []int{40, 400} {
		text := manyServices(services, checks(2))
		for format, data := range map[string][]byte{"yaml": []byte(text), "json": marshal(b, parse(b, text))} {
			b.Run(fmt.Sprintf("%s/%d", format, services), func(b *testing.B) {
				for b.Loop() {
					if _, err := config.Parse("f", data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
