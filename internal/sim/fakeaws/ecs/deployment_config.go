package ecs

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

const (
	rolling   = "ROLLING"
	blueGreen = "BLUE_GREEN"
	canary    = "CANARY"
	linear    = "LINEAR"

	maxBakeMinutes = 1440
)

// deploymentConfig holds the parts of a service's deploymentConfiguration that the ECS controller reads.
type deploymentConfig struct {
	Strategy                              string
	MinimumHealthyPercent, MaximumPercent int
	BakeTimeInMinutes                     int
	Breaker                               circuitBreaker `json:"deploymentCircuitBreaker"`
	Canary                                struct {
		Percent float64 `json:"canaryPercent"`
		Minutes int     `json:"canaryBakeTimeInMinutes"`
	} `json:"canaryConfiguration"`
	Linear struct {
		Percent float64 `json:"stepPercent"`
		Minutes int     `json:"stepBakeTimeInMinutes"`
	} `json:"linearConfiguration"`
	Early struct {
		Enable                       bool
		HealthyPercent               int
		SourceServiceRevisionCleanup string
	} `json:"earlySuccessCriteria"`
	LifecycleHooks []hook

	document document
}

type circuitBreaker struct {
	Enable, Rollback       bool
	ResetOnHealthyTask     *bool
	ThresholdConfiguration *struct {
		Type  string
		Value int
	}
}

// threshold returns how many failed tasks trip the circuit breaker.
func (b circuitBreaker) threshold(desired int) int {
	kind, value := "BOUNDED_PERCENT", 50
	if c := b.ThresholdConfiguration; c != nil {
		kind, value = c.Type, c.Value
	}
	switch kind {
	case "COUNT":
		return max(value, 1)
	case "UNBOUNDED_PERCENT":
		return max(percentRoundedUp(desired, value), 1)
	}
	return min(max(percentRoundedUp(desired, value), 3), 200)
}

func percentRoundedUp(n, percent int) int { return (n*percent + 99) / 100 }

func (c deploymentConfig) shiftsTraffic() bool { return c.Strategy != rolling }

// parseDeploymentConfig validates a deploymentConfiguration, and fills in a copy with defaults as AWS does.
func parseDeploymentConfig(given document) (deploymentConfig, error) {
	doc := maps.Clone(given)
	doc.fill(`{"strategy":"ROLLING","deploymentCircuitBreaker":{"enable":false,"rollback":false}}`)
	var name string
	if err := doc.get("strategy", &name); err != nil || !slices.Contains([]string{rolling, blueGreen, canary, linear}, name) {
		return deploymentConfig{}, invalid("The deployment strategy %s is not valid.", doc["strategy"])
	}
	if name == rolling {
		doc.fill(`{"bakeTimeInMinutes":0}`)
	}
	doc.fill(`{"bakeTimeInMinutes":15}`)
	if err := cmp.Or(
		doc.keepOnlyIf(name == canary, "canaryConfiguration", `{"canaryPercent":5,"canaryBakeTimeInMinutes":10}`),
		doc.keepOnlyIf(name == linear, "linearConfiguration", `{"stepPercent":10,"stepBakeTimeInMinutes":6}`),
	); err != nil {
		return deploymentConfig{}, err
	}
	c := deploymentConfig{document: doc}
	if err := json.Unmarshal(encode(doc), &c); err != nil {
		return c, invalid("The deployment configuration is malformed: %v", err)
	}
	return c, c.check()
}

// keepOnlyIf fills in the named member's defaults if the member applies, and otherwise deletes the member.
func (d document) keepOnlyIf(applies bool, name, defaults string) error {
	if !applies {
		delete(d, name)
		return nil
	}
	d.fill(`{"` + name + `":{}}`)
	var member document
	if err := d.get(name, &member); err != nil {
		return invalid("%s must be an object.", name)
	}
	member.fill(defaults)
	d[name] = encode(member)
	return nil
}

func (c deploymentConfig) check() error {
	waits := []int{c.BakeTimeInMinutes, c.Canary.Minutes, c.Linear.Minutes}
	switch {
	case c.MinimumHealthyPercent < 0 || c.MinimumHealthyPercent > 100:
		return invalid("minimumHealthyPercent must be between 0 and 100.")
	case c.MaximumPercent < 100:
		return invalid("maximumPercent must be at least 100.")
	case c.MaximumPercent == c.MinimumHealthyPercent:
		return invalid("Both maximumPercent and minimumHealthyPercent cannot be 100 as this will block deployments.")
	case c.Early.Enable && (c.shiftsTraffic() || c.Early.HealthyPercent < c.MinimumHealthyPercent):
		return invalid("earlySuccessCriteria needs the ROLLING strategy, and a healthyPercent of at least minimumHealthyPercent.")
	case slices.Min(waits) < 0 || slices.Max(waits) > maxBakeMinutes:
		return invalid("A bake time must be between 0 and %d minutes.", maxBakeMinutes)
	case c.Strategy == canary && (c.Canary.Percent < 0.1 || c.Canary.Percent > 100):
		return invalid("canaryPercent must be between 0.1 and 100.")
	case c.Strategy == linear && (c.Linear.Percent < 3 || c.Linear.Percent > 100):
		return invalid("stepPercent must be between 3 and 100.")
	}
	for _, h := range c.LifecycleHooks {
		if err := h.check(); err != nil {
			return err
		}
	}
	return nil
}
