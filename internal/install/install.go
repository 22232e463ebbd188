// Package install holds what cutover's running functions and its command need to know about an installation: the
// names of its resources, its tags and environment variables, its timeouts, and the manifest of the installed config.
// Package stack, below it, describes the resources themselves, and no function links that.
package install

// The binaries, each built from the folder of its name under functions/.
const (
	BinaryDeploy = "deploy"
	BinaryGuard  = "guard"
	BinaryHook   = "hook"
	BinaryProbe  = "probe"
	BinaryRecord = "record"
)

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
	// EnvConfig is the path of the config file.
	EnvConfig = "CUTOVER_CONFIG"
)

// ReleasePrefix starts the partition key of every item that makes deploy act. Only deploy and setup may write those.
const ReleasePrefix = "release#"

// GuardPrefix starts the partition key of leases and of the marks on plans. Only guard may write those.
const GuardPrefix = "guard#"
