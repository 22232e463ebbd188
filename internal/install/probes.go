package install

import (
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
)

// ProbeFunction names the function that sends the checks' requests from the default network.
func ProbeFunction(name string) string { return name + "-probe" }

// NetworkProbeFunction names that of a service's network, given the default one's.
func NetworkProbeFunction(probe, network string) string {
	if network == "" {
		return probe
	}
	return probe + "-" + network
}

// probes has a function for each network that requests are sent from, and a rule that invokes it daily.
// Lambda takes its network from a function that has been idle for 14 days.
func probes(cfg *config.Config) (functions []Function, wakeUps []Rule) {
	used := map[string]*config.Network{}
	for _, service := range cfg.Services {
		if network := cfg.NetworkOf(service); network != nil && service.MakesRequests() {
			used[NetworkProbeFunction(ProbeFunction(cfg.Name), service.Network)] = network
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		functions = append(functions, Function{Name: name, Binary: BinaryProbe, Role: BinaryProbe, Timeout: checksTimeout, Environment: map[string]string{}, Network: used[name]})
		wakeUps = append(wakeUps, Rule{Name: name + "-daily", Every: 24 * time.Hour, Targets: []string{name}, WakeUp: true})
	}
	return functions, wakeUps
}
