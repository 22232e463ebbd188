package config_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
)

func TestOnlyOneServiceCanBeRenamedFromAName(t *testing.T) {
	for text, want := range map[string]string{
		"defaults: {ecs: {cluster: c}, renamed_from: old}\nservices: {a: {}}":                       "is about one service",
		"defaults: {ecs: {cluster: c}}\nservices: {a: {renamed_from: b}, b: {}}":                    "b, which is still a service",
		"defaults: {ecs: {cluster: c}}\nservices: {a: {renamed_from: old}, b: {renamed_from: old}}": "a is renamed from old too",
		"defaults: {ecs: {cluster: c}}\nservices: {a: {renamed_from: 'x y'}}":                       "not a valid service name",
	} {
		if _, err := config.Parse("cutover.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
