package main

import (
	"strings"
	"testing"
)

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for want, r := range map[string]release{
		`VERSION "feature/x"`:         {version: "feature/x", platforms: supported},
		`VERSION ""`:                  {platforms: supported},
		"PLATFORMS is empty":          {version: "v1.0.0"},
		`PLATFORMS has "linux-amd64"`: {version: "v1.0.0", platforms: []string{"linux-amd64"}},
	} {
		if err := r.write(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}
