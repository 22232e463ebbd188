// Package config reads cutover.yaml.
package config

import "time"

// Config is one installation of cutover, with every default filled in.
type Config struct {
	// Name names the stack and the table, and prefixes the functions.
	Name string `json:"name"`
	// Account and Region, where given, are the only ones that the installation may be used in.
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	// Network is where the hook runs, to reach tasks directly.
	Network  *Network           `json:"network,omitempty"`
	Services map[string]Service `json:"services"`
}

// Network places the hook in a VPC.
type Network struct {
	Subnets        []string `json:"subnets"`
	SecurityGroups []string `json:"security_groups"`
}

// Mode says whether cutover starts a service's deployments.
type Mode string

// The modes of a service.
const (
	ModeDeploy Mode = "deploy"
	// ModeObserve keeps the record, and only says what would deploy.
	ModeObserve Mode = "observe"
)

// Service is one thing that cutover deploys and records.
type Service struct {
	// Name is the service's key under services.
	Name       string      `json:"-"`
	Mode       Mode        `json:"mode"`
	ECS        ECS         `json:"ecs"`
	CodeDeploy *CodeDeploy `json:"codedeploy,omitempty"`
	// Roles may be passed to tasks: names, ARNs, or prefixes ending in *.
	Roles  []string `json:"roles,omitempty"`
	Images []Image  `json:"images,omitempty"`
	// Checks run against every new task. With none, the target group's health check does.
	Checks []Check `json:"checks,omitempty"`
	// CheckTimeout bounds all checks, with their retries.
	CheckTimeout Duration `json:"check_timeout"`
	// CheckPasses is how many rounds in a row must pass on each task. Zero means one.
	CheckPasses int `json:"check_passes,omitempty"`
	// CheckVia is empty to go by Network: straight to the tasks with one, else through the test listener.
	CheckVia CheckVia  `json:"check_via,omitempty"`
	CheckTLS *CheckTLS `json:"check_tls,omitempty"`
	// Secrets are what checks may use as ${secret.NAME}.
	Secrets map[string]Secret `json:"secrets,omitempty"`
	// CapacityWait is how long new tasks may find no room. Zero lets cutover choose by the service's capacity.
	CapacityWait Duration `json:"capacity_wait,omitempty"`
}

// ECS names an ECS service. Its fields are names, never ARNs.
type ECS struct {
	Cluster string `json:"cluster"`
	Service string `json:"service"`
	// Family is the task definition family.
	Family string `json:"family"`
}

// CodeDeploy names a deployment group. Its fields are names, never ARNs.
type CodeDeploy struct {
	Application     string `json:"application"`
	DeploymentGroup string `json:"deployment_group"`
}

// Image says which pushes to a repository deploy.
type Image struct {
	Repository Repository `json:"repository"`
	// Tag deploys each time that it moves.
	Tag string `json:"tag,omitempty"`
	// Containers get the image. Left out, every container that uses the repository does.
	Containers []string `json:"containers,omitempty"`
}

// Repository is an ECR repository, written as a name, an ARN or a URI.
type Repository struct {
	Name string
	// Account and Region are empty where only a name was written: they are the installation's.
	Account, Region string
}

// Statuses is a set of HTTP status codes.
type Statuses []StatusRange

// StatusRange includes both of its ends.
type StatusRange struct{ From, To int }

// Duration is written as 90s or 2m.
type Duration time.Duration
