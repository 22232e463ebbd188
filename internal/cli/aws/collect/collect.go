// Package collect reads an account for package doctor. It changes nothing, reads what services share
// once, and never fails as a whole: each reading carries its own trouble.
package collect

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/cli/aws/account"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/parallel"
)

const (
	// concurrency is how many services are read at a time.
	concurrency = 8
	// A large fleet can empty the load balancer's quota, which refills within seconds.
	maxAttempts, maxBackoff = 8, 4 * time.Second
)

// scan is one look at an account.
type scan struct {
	ctx   context.Context
	aws   aws.Config
	facts *doctor.Facts
	table *store.Table
	// cache holds what has been read, by what was asked.
	cache sync.Map
}

// Facts reads what there is to know of the services. It returns an error only if it was interrupted, or is at fault itself.
func Facts(ctx context.Context, a account.Account, cfg *config.Config, services []config.Service) (doctor.Facts, error) {
	caller, err := arn.Parse(a.Caller)
	if err != nil {
		return doctor.Facts{}, err
	}
	facts := doctor.Facts{Config: cfg, Account: doctor.Account{Partition: caller.Partition, ID: a.ID, Region: a.Region}}
	s := &scan{ctx: ctx, aws: withMoreRetries(a.Config), facts: &facts}
	s.table = store.New(s.aws, cfg.Name)
	for _, c := range services {
		service := doctor.Service{Config: c}
		switch c.Platform() {
		case config.PlatformCodeDeploy:
			service.ECS, service.CodeDeploy = &doctor.ECS{}, &doctor.CodeDeploy{}
		case config.PlatformECS:
			service.ECS, service.Controller = &doctor.ECS{}, &doctor.Controller{}
		case config.PlatformASG:
			service.ASG = &doctor.ASG{}
		}
		facts.Services = append(facts.Services, service)
	}
	// Each step needs the one before. Deployments come ahead of services: the other way round, one
	// that ended in between would leave the old tasks looking live.
	steps := []func(){
		func() { inParallel(s.readManifest, func() { s.eachService(s.readBeforeServices) }) },
		s.readServices,
		s.readTargetGroups,
		func() { s.eachService(s.readAfterServices) },
	}
	for _, step := range steps {
		if err := parallel.Do(func() error { step(); return ctx.Err() }); err != nil {
			return doctor.Facts{}, err
		}
	}
	return facts, nil
}

func withMoreRetries(cfg aws.Config) aws.Config {
	if cfg.RetryMaxAttempts == 0 {
		cfg.Retryer = func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.MaxBackoff, o.RateLimiter = maxAttempts, maxBackoff, ratelimit.None
			})
		}
	}
	return cfg
}

func (s *scan) eachService(read func(*doctor.Service)) {
	forEachIndex(len(s.facts.Services), func(i int) { read(&s.facts.Services[i]) })
}

func (s *scan) readBeforeServices(service *doctor.Service) {
	s.readDeploymentGroup(service)
	s.readASG(service)
	s.readDependencies(service)
}

func (s *scan) onECS() []doctor.Service {
	return slices.DeleteFunc(slices.Clone(s.facts.Services), func(service doctor.Service) bool { return service.ECS == nil })
}

func (s *scan) readAfterServices(service *doctor.Service) {
	if s.readProblems(service); service.ECS == nil {
		return
	}
	var repositories []doctor.Repository
	inParallel(
		func() { repositories = s.repositories(service.Config) },
		func() { service.ECS.AutoScalingGroups = s.autoScalingGroups() },
		func() { s.readRoutes(service) },
		func() { s.readLiveTargetGroups(service) },
		func() { s.readMetricConsumers(service) },
		func() {
			s.readRevisions(service)
			s.readHistory(service)
			inParallel(func() { s.readNetwork(service) }, func() { s.readPermissions(service) })
		},
	)
	service.Repositories = repositories
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
