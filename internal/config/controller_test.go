package config_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
)

func TestAServiceCanDoWithoutTheDefaultCodeDeploy(t *testing.T) {
	const group = "{application: shop, deployment_group: api}"
	for _, c := range []struct {
		defaults, own, problem string
		hasGroup               bool
	}{
		{defaults: "{application: shop}", own: "codedeploy: none"},
		{defaults: group, own: `codedeploy: "none"`},
		{defaults: "none"},
		{defaults: "none", own: "codedeploy: " + group, hasGroup: true},
		{defaults: group, hasGroup: true},
		{defaults: "{application: shop}", problem: `or write "codedeploy: none"`},
		{defaults: group, own: "codedeploy: null", problem: "codedeploy has no value"},
		{defaults: group, own: "codedeploy: nine", problem: "codedeploy must be"},
	} {
		cfg, err := config.Parse("cutover.yaml", []byte("defaults: {ecs: {cluster: shop}, codedeploy: "+c.defaults+"}\nservices: {api: {"+c.own+"}}"))
		if c.problem != "" {
			if err == nil || !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%+v gives %v", c, err)
			}
		} else if err != nil || (cfg.Services["api"].CodeDeploy != nil) != c.hasGroup {
			t.Errorf("%+v gives %+v (%v)", c, cfg, err)
		}
	}
}
