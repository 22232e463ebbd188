package config_test

import (
	"strings"
	"testing"

	inner "github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/shared/config"
)

func TestLoadGivesWhatTheConstructReads(t *testing.T) {
	loaded, err := config.Load("../../examples/fargate/cutover.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if got := inner.FromOpaque(loaded).Services["api"].ECS.Service; got != "api" {
		t.Errorf("the ECS service is %q", got)
	}
}

func TestAMistakeIsNamedWithItsPlace(t *testing.T) {
	cfg, err := config.Parse("mine.yaml", []byte("services: {}\nnmae: shop\n"))
	if cfg != nil || err == nil || !strings.HasPrefix(err.Error(), "mine.yaml:2:1: ") {
		t.Errorf("got %v, %v", cfg, err)
	}
}
