package doctor

import (
	"net/netip"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// Fetched is a value, or why there is none. What doesn't exist is a value: nil, or empty.
type Fetched[T any] struct {
	Value T
	Err   *ReadError
}

// Err is a call that gave no answer.
type ReadError struct {
	// Action is the call's name in IAM.
	Action string
	// Denied is set where the caller lacks that permission. Otherwise Cause says what went wrong.
	Denied bool
	Cause  string
}

// Facts is all that was read of an account.
type Facts struct {
	Config    *config.Config
	Account   Account
	Installed Fetched[install.Manifest]
	// Services are those to examine. Partial is set where one was asked for by name.
	Services []Service
	Partial  bool
}

// Account is where the installation is, or will be.
type Account struct{ Partition, ID, Region string }

// Service is what was read of one service. A part that doesn't apply is nil.
type Service struct {
	Config config.Service
	// Repositories has each that the service watches, once.
	Repositories []Repository
	Dependencies []Dependency
	// Problems are those that the deploy function found at its last look. There are none before the stack exists.
	Problems   Fetched[[]reason.Reason]
	ECS        *ECS
	CodeDeploy *CodeDeploy
	Controller *Controller
	ASG        *ASG
}

// Repository is one in ECR.
type Repository struct {
	imageref.Repository
	Exists    Fetched[bool]
	Lifecycle Fetched[Lifecycle]
}

// Lifecycle is a lifecycle policy, and the images that it is applied to.
type Lifecycle struct {
	Rules  []LifecycleRule
	Images []Image
}

// LifecycleRule expires or archives images. Neither kind can be pulled.
type LifecycleRule struct {
	Priority int
	// TagStatus is tagged, untagged or any.
	TagStatus string
	// Patterns must each match one of an image's tags. In them, * stands for any text.
	Patterns []string
	// Keep is a number of images. Where it is zero the rule goes by Days, since a push or a pull.
	Keep, Days int
}

// Image is one in a repository.
type Image struct {
	Digest string
	Tags   []string
	Pushed time.Time
}

// Peer is one end of a connection.
type Peer struct {
	// Name says what it is, in a sentence.
	Name     string
	GroupIDs []string
	// Groups leaves out those that don't exist.
	Groups Fetched[[]reachability.SecurityGroup]
	// Addresses is empty where they are unknown.
	Addresses Fetched[[]netip.Prefix]
}

func (p Peer) firewallPeer() reachability.Peer {
	return reachability.Peer{Name: p.Name, GroupIDs: p.GroupIDs, Groups: p.Groups.Value, Addresses: p.Addresses.Value}
}

// Dependency is a secret or a function that the checks use.
type Dependency struct {
	reachability.Dependency
	Presence Fetched[reachability.Presence]
}

// ChecksVia is the way by which the hook reaches a service's tasks, or is empty if it has no need to.
func (f *Facts) ChecksVia(service Service) config.CheckVia {
	if !service.Config.MakesRequests() || service.hookHasNothingToRun() {
		return ""
	}
	return service.Config.ChecksGoVia(f.Config.NetworkOf(service.Config) != nil)
}
