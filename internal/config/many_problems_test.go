package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
)

func TestOnlyTheFirstHundredProblemsAreListed(t *testing.T) {
	for mistakes, omitted := range map[int]int{100: 0, 101: 1, 2000: 1900} {
		text := "services:\n  api:\n    ecs: {cluster: shop}\n    images:\n" + repeat(mistakes, "      - {repository: shop/r%d, pattern: '('}\n")
		_, err := config.Parse("f", []byte(text))
		invalid, ok := errors.AsType[*config.Error](err)
		if !ok || len(invalid.Problems) != 100 || invalid.Omitted != omitted || invalid.Problems[0].Line != 5 || invalid.Problems[99].Line != 104 {
			t.Fatalf("%d mistakes gave %.500v", mistakes, err)
		}
		if counted := strings.HasSuffix(err.Error(), " more"); counted != (omitted > 0) || strings.Count(err.Error(), "\n") > 100 {
			t.Errorf("%d mistakes gave:\n%v", mistakes, err)
		}
	}
}
