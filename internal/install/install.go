// Package install describes what an installation of cutover is made of, as plain values.
// The CDK stack and the simulator both build from it, so that what is tested is what is deployed.
package install

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
)

// The binaries, each built from the folder of its name under functions/.
const (
	BinaryDeploy = "deploy"
	BinaryGuard  = "guard"
	BinaryHook   = "hook"
	BinaryProbe  = "probe"
	BinaryRecord = "record"
)

// RoleSetup is the role of the function that serves CloudFormation. Every other role has its binary's name.
const RoleSetup = "setup"

// The CodeDeploy lifecycle events that have a hook function.
const (
	BeforeAllowTraffic = "BeforeAllowTraffic"
	AfterAllowTraffic  = "AfterAllowTraffic"
)

// The environment variables that the functions read.
const (
	EnvTable     = "CUTOVER_TABLE"
	EnvHookEvent = "CUTOVER_HOOK_EVENT"
	// EnvProbe tells a hook the name of the default network's probe.
	EnvProbe = "CUTOVER_PROBE"
	// EnvConfig is left out of a Function's Environment: only whoever ships the config knows its path.
	EnvConfig = "CUTOVER_CONFIG"
)

// ReleasePrefix starts the partition key of every item that makes deploy act. Only deploy and setup may write those.
const ReleasePrefix = "release#"

// GuardPrefix starts the partition key of leases and of the marks on plans. Only guard may write those.
const GuardPrefix = "guard#"

// DeployTimeout is the longest that the deploy function runs. The life of a claim on a release follows from it.
const DeployTimeout = time.Minute

const (
	recordTimeout = time.Minute
	setupTimeout  = 15 * time.Minute
	// A hook that runs checks gets all that Lambda allows, since their time depends on settings that only AWS knows.
	checksTimeout = lambdaLimit
)

// Installation is everything that cutover owns in one account and region.
type Installation struct {
	Table     string
	Functions []Function
	Rules     []Rule
}

// Function is one Lambda function. Several may run the same Binary.
type Function struct {
	Name, Binary string
	// Role is shared by the functions that may make the same calls.
	Role        string
	Environment map[string]string
	// Timeout is a whole number of seconds.
	Timeout time.Duration
	// Network is set for a probe. No other function runs in a VPC, where it would need a NAT gateway.
	Network *config.Network
}

// Plan describes the installation that cfg asks for.
func Plan(cfg *config.Config) Installation {
	function := func(name, binary string, timeout time.Duration) Function {
		return Function{Name: name, Binary: binary, Role: binary, Timeout: timeout, Environment: map[string]string{EnvTable: cfg.Name}}
	}
	probes, wakeUps := probes(cfg)
	anyHook := func(name string, timeout time.Duration) Function {
		f := function(name, BinaryHook, timeout)
		if len(probes) > 0 {
			f.Environment[EnvProbe] = ProbeFunction(cfg.Name)
		}
		return f
	}
	hook := func(event string, timeout time.Duration) Function {
		f := anyHook(CodeDeployHookFunction(cfg.Name, event), timeout)
		f.Environment[EnvHookEvent] = event
		return f
	}

	deploy := function(DeployFunction(cfg.Name), BinaryDeploy, DeployTimeout)
	record := function(cfg.Name+"-record", BinaryRecord, recordTimeout)
	// It writes every record while the stack is deployed, which takes longer than a sweep has.
	setup := function(cfg.Name+"-setup", BinaryRecord, setupTimeout)
	setup.Role = RoleSetup
	guard := function(GuardFunction(cfg.Name), BinaryGuard, recordTimeout)
	// A hook comes after the functions that it needs: the probes, and deploy, which reads its reports.
	functions := append([]Function{deploy, record}, probes...)
	if own := cfg.ServicesOn(config.PlatformCodeDeploy); len(own) > 0 {
		before, after := hook(BeforeAllowTraffic, checksTimeout), hook(AfterAllowTraffic, recordTimeout)
		if slices.ContainsFunc(own, config.Service.ChecksAfterShift) {
			after.Timeout = checksTimeout
		}
		functions = append(functions, before, after)
	}
	if len(cfg.ServicesOn(config.PlatformECS, config.PlatformASG)) > 0 {
		functions = append(functions, anyHook(SharedHookFunction(cfg.Name), checksTimeout))
	}
	return Installation{Table: cfg.Name, Functions: append(functions, guard, setup), Rules: append(rules(cfg, deploy.Name, record.Name), wakeUps...)}
}

// Function is the first function that has the role, or the zero value.
func (i Installation) Function(role string) Function {
	for _, f := range i.Functions {
		if f.Role == role {
			return f
		}
	}
	return Function{}
}
