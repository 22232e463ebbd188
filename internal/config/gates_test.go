package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

// withGate returns the sample with the given line as line 28, in the service api.
func withGate(t *testing.T, line string) string { return sample(t, "check_timeout: 90s", line) }

func TestGatesAreReadAndOverrideTheDefaults(t *testing.T) {
	cfg := parse(t, sample(t, "  roles: [shop-*]\n", `  approval: required
  end_bake_early: true
  freeze:
    - name: nights
      from: 22:00
      to: 06:00
      time_zone: Europe/Berlin
    - {from: fri 17:00, to: mon 08:00, time_zone: UTC}
    - {from: 2026-12-24, to: 2026-12-27T08:00, time_zone: UTC}
`, "mode: observe", "approval: none\n    end_bake_early: false\n    freeze: []"))
	api, web := cfg.Services["api"], cfg.Services["web"]
	if diff := cmp.Diff([]config.Freeze{
		{Name: "nights", From: "22:00", To: "06:00", TimeZone: "Europe/Berlin"},
		{From: "fri 17:00", To: "mon 08:00", TimeZone: "UTC"},
		{From: "2026-12-24", To: "2026-12-27T08:00", TimeZone: "UTC"},
	}, api.Freeze); diff != "" {
		t.Error(diff)
	}
	if api.Approval != config.ApprovalRequired || !api.EndBakeEarly || web.Approval != "" || web.EndBakeEarly || web.Freeze != nil {
		t.Errorf("got api %+v and web %+v", api, web)
	}
}

func TestAWrongGateGetsItsFix(t *testing.T) {
	for line, want := range map[string]string{
		"approval: true":    `write "approval: required"`,
		"approval: False":   `write "approval: none"`,
		"approval: requird": `did you mean "required"?`,
		"approval: manual":  "write none or required",
		"freeze: true":      "must be a mapping",

		"freeze: {from: fry, to: mon, time_zone: UTC}":               `28:20: from is "fry"`,
		"freeze: {from: fri, to: 2026-01-01, time_zone: UTC}":        "28:29: to is a date, but from is a day of the week",
		"freeze: {from: fri, to: mon, time_zone: Local}":             `28:45: time_zone "Local"`,
		"freeze: {from: fri, to: mon}":                               "in this freeze, time_zone is required",
		"freeze: {from: fri, to: mon, timezone: UTC}":                `did you mean "time_zone"?`,
		`freeze: {name: "a\nb", from: fri, to: mon, time_zone: UTC}`: "cannot name a freeze",
	} {
		t.Run(line, func(t *testing.T) { wantProblem(t, withGate(t, line), want) })
	}
}

func TestAnEmptyFreezeListsEveryKey(t *testing.T) {
	_, err := config.Parse("f", []byte(withGate(t, "freeze: [{}]")))
	if err == nil || strings.Count(err.Error(), "is required") != 3 {
		t.Errorf("got %v", err)
	}
}

func TestAServiceHasAtMostFiftyFreezes(t *testing.T) {
	freezes := func(n int) string {
		return withGate(t, "freeze:"+strings.Repeat("\n      - {from: sat, to: sun, time_zone: UTC}", n))
	}
	if got := len(parse(t, freezes(50)).Services["api"].Freeze); got != 50 {
		t.Errorf("got %d freezes", got)
	}
	wantProblem(t, freezes(51), "there are 51 freezes, and the limit is 50")
}
