package stack

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

// The ids of the three service sets. Never change teardownSet: CloudFormation would delete the resource that has the
// old id, and that drops every service's record.
const (
	teardownSet = "RecordsTeardown"
	cleanupSet  = "RecordsCleanup"
	recordsSet  = "Records"
)

const (
	// setupTimeout lets setup write every record while the stack is deployed, which can take longer than a sweep's minute.
	setupTimeout = install.MaxFunctionTimeout
	// lambdaRetryDelays is how long Lambda waits, in all, between its three tries at an event.
	lambdaRetryDelays = 3 * time.Minute
)

// ServiceSet is a CloudFormation custom resource that has the setup function bring the table in line with the config.
// install.ServiceSet explains the three of them.
type ServiceSet struct {
	ID       string `json:"id"`
	Function string `json:"function"`
	// Timeout covers all of Lambda's tries. Without it, CloudFormation waits an hour for a function that has died.
	Timeout    Seconds            `json:"timeout"`
	Properties install.ServiceSet `json:"properties"`
	DependsOn  []Ref              `json:"depends_on,omitempty"`
}

func setupFunction(name string) string { return name + "-setup" }

// addServiceSets adds the service sets, and orders the functions and the alarms around them.
func (s *Stack) addServiceSets(cfg *config.Config) error {
	settings, err := cfg.MarshalValidated()
	if err != nil {
		return err
	}
	services, digest := append([]string{}, slices.Sorted(maps.Keys(cfg.Services))...), fmt.Sprintf("%x", sha256.Sum256(settings))
	setup, timeout := setupFunction(cfg.Name), seconds((1+lambdaRetries)*setupTimeout+lambdaRetryDelays)
	var functions []Ref
	for i, f := range s.Functions {
		functions = append(functions, Ref{Function: f.Name})
		if f.Name != setup {
			// This also deletes the function before the teardown. A last sweep could otherwise write a dropped record again.
			s.Functions[i].DependsOn = append(f.DependsOn, Ref{ServiceSet: cleanupSet})
		}
	}
	s.ServiceSets = []ServiceSet{
		{teardownSet, setup, timeout, install.ServiceSet{Services: services, Teardown: "true"}, nil},
		{cleanupSet, setup, timeout, install.ServiceSet{Services: services, Config: digest, Cleanup: "true"}, []Ref{{ServiceSet: teardownSet}}},
		{recordsSet, setup, timeout, install.ServiceSet{Services: services, Config: digest}, functions},
	}
	for i, alarm := range s.Alarms {
		// setup writes the sweeps' first metrics, without which the alarms on missing data would fire at once.
		s.Alarms[i].DependsOn = append(alarm.DependsOn, Ref{ServiceSet: recordsSet})
	}
	return nil
}
