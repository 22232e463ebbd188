package config_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
)

func TestAServiceUsesTheNetworkThatItNames(t *testing.T) {
	const edge = "{subnets: [subnet-0bb22cc3], security_groups: [sg-0bb22cc3]}"
	for _, c := range []struct{ networks, keys, problem string }{
		{"{edge: " + edge + "}", "network: edge, check_via: tasks", ""},
		{"{edge: " + edge + "}", "network: egde", `unknown network "egde"; did you mean "edge"?`},
		{"{edge: " + edge + "}", "check_via: tasks", `add "network"`},
		{"{}", "network: edge", `there is no network "edge"`},
		{"{edge: {subnets: [subnet-0bb22cc3]}}", "network: edge", `1:12: network needs at least one id under "security_groups"`},
		{"{edge: {subnets: [sg-0bb22cc3], security_groups: [sg-0bb22cc3]}}", "network: edge", "is not an id for subnets"},
		{"{edge: }", "network: edge", "edge"},
		{"{edge: {}}", "network: edge", "at least one id"},
		{"{a.b: " + edge + "}", "network: a.b", "network name"},
		{"{edge: " + edge + "}", "network: " + edge, "network"},
	} {
		cfg, err := config.Parse("f", []byte("networks: "+c.networks+"\nservices: {api: {ecs: {cluster: c}, "+c.keys+"}}"))
		switch {
		case c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem)):
			t.Errorf("%s with %s: got %v, want %q", c.networks, c.keys, err, c.problem)
		case c.problem == "" && (err != nil || cfg.NetworkOf(cfg.Services["api"]).Subnets[0] != "subnet-0bb22cc3"):
			t.Errorf("%s with %s: got %+v and %v", c.networks, c.keys, cfg, err)
		}
	}
}
