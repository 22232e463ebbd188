package codedeploy

import (
	"cmp"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	predefinedPrefix = "CodeDeployDefault."
	allAtOnceConfig  = predefinedPrefix + "ECSAllAtOnce"

	allAtOnce = "AllAtOnce"
	canary    = "TimeBasedCanary"
	linear    = "TimeBasedLinear"

	maxWaitMinutes = 2880
)

// config is a deployment configuration, which says how fast traffic shifts.
type config struct {
	ID         string         `json:"deploymentConfigId"`
	Name       string         `json:"deploymentConfigName"`
	Platform   string         `json:"computePlatform"`
	CreateTime wire.Epoch     `json:"createTime,omitzero"`
	Routing    trafficRouting `json:"trafficRoutingConfig"`
}

type trafficRouting struct {
	Type   string         `json:"type"`
	Canary *canaryRouting `json:"timeBasedCanary,omitempty"`
	Linear *linearRouting `json:"timeBasedLinear,omitempty"`
}

type canaryRouting struct {
	Percent int `json:"canaryPercentage"`
	Minutes int `json:"canaryInterval"`
}

type linearRouting struct {
	Percent int `json:"linearPercentage"`
	Minutes int `json:"linearInterval"`
}

// nextShift returns the percentage of traffic that follows the given percentage, and how long to wait there.
func (r trafficRouting) nextShift(percent int) (next int, interval time.Duration) {
	switch {
	case r.Type == canary && percent == 0:
		return r.Canary.Percent, minutes(r.Canary.Minutes)
	case r.Type == linear && percent+r.Linear.Percent < 100:
		return percent + r.Linear.Percent, minutes(r.Linear.Minutes)
	}
	return 100, 0
}

func minutes(n int) time.Duration { return time.Duration(n) * time.Minute }

func (r trafficRouting) valid() bool {
	inRange := func(percent, minutes int) bool {
		return percent > 0 && percent < 100 && minutes > 0 && minutes <= maxWaitMinutes
	}
	switch r.Type {
	case canary:
		return r.Linear == nil && r.Canary != nil && inRange(r.Canary.Percent, r.Canary.Minutes)
	case linear:
		return r.Canary == nil && r.Linear != nil && inRange(r.Linear.Percent, r.Linear.Minutes)
	}
	return r == trafficRouting{Type: allAtOnce}
}

func predefinedConfigs() map[string]*config {
	configs := map[string]*config{}
	for _, c := range []config{
		{ID: "12", Name: "ECSAllAtOnce", Routing: trafficRouting{Type: allAtOnce}},
		{ID: "13", Name: "ECSLinear10PercentEvery1Minutes", Routing: trafficRouting{Type: linear, Linear: &linearRouting{10, 1}}},
		{ID: "14", Name: "ECSLinear10PercentEvery3Minutes", Routing: trafficRouting{Type: linear, Linear: &linearRouting{10, 3}}},
		{ID: "15", Name: "ECSCanary10Percent5Minutes", Routing: trafficRouting{Type: canary, Canary: &canaryRouting{10, 5}}},
		{ID: "16", Name: "ECSCanary10Percent15Minutes", Routing: trafficRouting{Type: canary, Canary: &canaryRouting{10, 15}}},
	} {
		c.ID, c.Name, c.Platform = "00000000-0000-0000-0000-0000000000"+c.ID, predefinedPrefix+c.Name, ecsPlatform
		configs[c.Name] = &c
	}
	return configs
}

func (s *Service) config(name string) (*config, error) {
	if err := checkName("DeploymentConfig", name); err != nil {
		return nil, err
	}
	if c := s.configs[name]; c != nil {
		return c, nil
	}
	return nil, wire.Errorf("DeploymentConfigDoesNotExistException", "No ECS deployment configuration found for name: %s", name)
}

type configInput struct {
	DeploymentConfigName, ComputePlatform string
	TrafficRoutingConfig                  trafficRouting
}

type createConfigOutput struct {
	ID string `json:"deploymentConfigId"`
}

func (s *Service) createConfig(in configInput) (out createConfigOutput, _ error) {
	name := in.DeploymentConfigName
	if err := checkName("DeploymentConfig", name); err != nil {
		return out, err
	}
	switch {
	case s.configs[name] != nil:
		return out, wire.Errorf("DeploymentConfigAlreadyExistsException", "Deployment configuration %s already exists.", name)
	case strings.HasPrefix(name, predefinedPrefix):
		return out, wire.Errorf("InvalidDeploymentConfigNameException", "The prefix %s is reserved.", predefinedPrefix)
	case in.ComputePlatform != ecsPlatform:
		return out, notECSError(in.ComputePlatform)
	case !in.TrafficRoutingConfig.valid():
		return out, wire.Errorf("InvalidTrafficRoutingConfigurationException",
			"Traffic routing needs a type and only that type's settings: 1 to 99 percent, and 1 to %d minutes.", maxWaitMinutes)
	}
	c := &config{ID: s.cloud.UUID(), Name: name, Platform: ecsPlatform, CreateTime: s.now(), Routing: in.TrafficRoutingConfig}
	s.configs[name] = c
	return createConfigOutput{c.ID}, nil
}

func notECSError(platform string) error {
	return wire.Errorf("InvalidComputePlatformException", "the simulator implements only the ECS compute platform, not %s", cmp.Or(platform, "Server"))
}

type getConfigOutput struct {
	Config *config `json:"deploymentConfigInfo"`
}

func (s *Service) getConfig(in configInput) (getConfigOutput, error) {
	c, err := s.config(in.DeploymentConfigName)
	return getConfigOutput{c}, err
}

func (s *Service) deleteConfig(in configInput) (out struct{}, _ error) {
	name := in.DeploymentConfigName
	if strings.HasPrefix(name, predefinedPrefix) {
		return out, wire.Errorf("InvalidOperationException", "A predefined deployment configuration cannot be deleted.")
	}
	if s.anyGroup(func(g *group) bool { return g.ConfigName == name }) {
		return out, wire.Errorf("DeploymentConfigInUseException", "Deployment configuration %s is still in use.", name)
	}
	delete(s.configs, name)
	return out, checkName("DeploymentConfig", name)
}
