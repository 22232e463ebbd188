package config_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

func marshalValidated(t testing.TB, cfg *config.Config) []byte {
	t.Helper()
	data, err := cfg.MarshalValidated()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func load(t testing.TB, data []byte) (*config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cutover.json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func TestOnlyAConfigWithAMatchingChecksumSkipsValidation(t *testing.T) {
	data := marshalValidated(t, &config.Config{Name: "not a name", Services: map[string]config.Service{}})
	if _, err := load(t, data); err != nil {
		t.Errorf("it was validated: %v", err)
	}
	if _, err := load(t, bytes.Replace(data, []byte("a name"), []byte("a title"), 1)); err == nil || !strings.Contains(err.Error(), "not a title") {
		t.Errorf("after an edit, the error is %v", err)
	}
}

func TestAConfigWithAStaleChecksumStillLoads(t *testing.T) {
	got, err := load(t, append(marshalValidated(t, sampleConfig), '\n'))
	if diff := cmp.Diff(sampleConfig, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAPatternThatIsAlreadyInstalledLoadsThoughAFileWithItIsRefused(t *testing.T) {
	cfg := parse(t, withPolicy(t, "pattern: ^v"))
	cfg.Services["api"].Images[0].Pattern = "v*"
	data, err := cfg.MarshalValidated()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "cutover.json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := config.Load(path); err != nil || got.Services["api"].Images[0].Pattern != "v*" {
		t.Errorf("got %+v, %v", got, err)
	}
	wantProblem(t, string(data), "shell wildcard")
}
