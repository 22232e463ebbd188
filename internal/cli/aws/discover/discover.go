// Package discover finds the services that run in an account, and reads what `cutover init` needs to write their config.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	scalingapi "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	codedeployapi "github.com/aws/aws-sdk-go-v2/service/codedeploy"
	ec2api "github.com/aws/aws-sdk-go-v2/service/ec2"
	ecsapi "github.com/aws/aws-sdk-go-v2/service/ecs"
	elbapi "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/aws/ecr"
	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/internal/platform/autoscaling"
)

// concurrency is low, because the account's quotas are shared with any deployments that are running.
const concurrency = 8

// Finder reads an account and changes nothing. It is not safe for concurrent use.
type Finder struct {
	ecs      *ecs.Client
	registry *ecr.Registry
	elb      *elb.Client
	ec2      *ec2.Client

	// These SDK clients make the calls that no adapter has, because only `cutover init` needs them.
	ecsAPI     *ecsapi.Client
	ec2API     *ec2api.Client
	elbAPI     *elbapi.Client
	codeDeploy *codedeployapi.Client
	scaling    *scalingapi.Client
	iam        *iam.Client

	// These maps cache what has been read. scalingGroups is keyed by the group's name.
	codeDeployGroups map[config.ECS][]deploymentGroup
	scalingGroups    map[string]*autoscaling.Group
}

// New returns a finder for the connection's account and region.
func New(cfg aws.Config) *Finder {
	// Reading a whole account gets throttled, and one call that gives up wastes all the other calls.
	cfg.RetryMaxAttempts = cmp.Or(cfg.RetryMaxAttempts, 6)
	return &Finder{
		ecs: ecs.New(cfg), registry: ecr.New(cfg), elb: elb.New(cfg), ec2: ec2.New(cfg),
		ecsAPI: ecsapi.NewFromConfig(cfg), ec2API: ec2api.NewFromConfig(cfg), codeDeploy: codedeployapi.NewFromConfig(cfg),
		scaling: scalingapi.NewFromConfig(cfg), iam: iam.NewFromConfig(cfg), elbAPI: elbapi.NewFromConfig(cfg),
	}
}

func (f *Finder) clusters(ctx context.Context) ([]string, error) {
	arns, err := awsapi.Collect(ctx, ecsapi.NewListClustersPaginator(f.ecsAPI, &ecsapi.ListClustersInput{}),
		func(page *ecsapi.ListClustersOutput) []string { return page.ClusterArns })
	return arns, awsapi.Wrap(err, "list the ECS clusters")
}

// List returns the names of the ECS services in a cluster, which is given by name or ARN, or in all clusters if cluster is
// empty. It returns fault.ErrNotFound if the given cluster doesn't exist.
func (f *Finder) List(ctx context.Context, cluster string) ([]config.ECS, error) {
	clusters := []string{cluster}
	if cluster == "" {
		var err error
		if clusters, err = f.clusters(ctx); err != nil {
			return nil, err
		}
	}
	found := make([][]config.ECS, len(clusters))
	err := parallel.Each(clusters, concurrency, func(i int, c string) error {
		arns, err := awsapi.Collect(ctx, ecsapi.NewListServicesPaginator(f.ecsAPI, &ecsapi.ListServicesInput{Cluster: &c, MaxResults: aws.Int32(100)}),
			func(page *ecsapi.ListServicesOutput) []string { return page.ServiceArns })
		for _, arn := range arns {
			found[i] = append(found[i], config.ECS{Cluster: path.Base(c), Service: path.Base(arn)})
		}
		if err = awsapi.Wrap(err, "list the services of cluster %s", path.Base(c)); cluster == "" && errors.Is(err, fault.ErrNotFound) {
			return nil
		}
		return err
	})
	all := slices.Concat(found...)
	slices.SortFunc(all, func(a, b config.ECS) int { return strings.Compare(scaffold.Path(a), scaffold.Path(b)) })
	return all, err
}

// Read describes the ECS services that cutover can deploy, and returns a skip with a reason for each of the others.
func (f *Finder) Read(ctx context.Context, names []config.ECS) ([]scaffold.Service, []scaffold.Skip, error) {
	described, err := f.ecs.Services(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	var (
		skipped             []scaffold.Skip
		byCodeDeploy, byECS []config.ECS
	)
	for _, name := range names {
		switch service := described[name]; {
		case service == nil:
			skipped = append(skipped, scaffold.Skip{ECS: name, Code: scaffold.Incomplete, Reason: "it is being deleted"})
		case service.Controller == ecs.ByCodeDeploy:
			byCodeDeploy = append(byCodeDeploy, name)
		case service.Controller == ecs.ByECS:
			byECS = append(byECS, name)
		default:
			why := fmt.Sprintf("its deployment controller is %s, and only ECS and CODE_DEPLOY are supported", service.Controller)
			skipped = append(skipped, scaffold.Skip{ECS: name, Code: scaffold.Unsupported, Reason: why})
		}
	}
	targetGroups := f.lazyTargetGroups(ctx)
	found, incomplete, err := f.codeDeployServices(ctx, byCodeDeploy, targetGroups)
	if err != nil {
		return nil, nil, err
	}
	others, broken, err := controllerServices(byECS, described, targetGroups)
	if err != nil {
		return nil, nil, err
	}
	found = append(found, others...)
	err = parallel.Each(found, concurrency, func(i int, s scaffold.Service) error { return f.readTasks(ctx, &found[i], described[s.ECS]) })
	return found, slices.Concat(skipped, incomplete, broken), err
}

// ReadAll is like Read, but takes both ECS services and Auto Scaling groups. The groups must come from ListGroups.
func (f *Finder) ReadAll(ctx context.Context, named []scaffold.Service) ([]scaffold.Service, []scaffold.Skip, error) {
	var (
		onECS  []config.ECS
		groups []scaffold.Service
	)
	for _, s := range named {
		if s.ASG == nil {
			onECS = append(onECS, s.ECS)
		} else {
			groups = append(groups, s)
		}
	}
	found, skipped, err := f.Read(ctx, onECS)
	if err != nil {
		return nil, nil, err
	}
	targetGroups := f.lazyTargetGroups(ctx)
	skips := make([]*scaffold.Skip, len(groups))
	err = parallel.Each(groups, concurrency, func(i int, s scaffold.Service) (err error) {
		if skips[i], err = f.readGroup(ctx, &groups[i], targetGroups); errors.Is(err, fault.ErrDenied) {
			skips[i], err = new(s.Skip(scaffold.Incomplete, "the caller may not read its launch template or target group; use a profile that may")), nil
		}
		return err
	})
	for i, skip := range skips {
		if skip != nil {
			skipped = append(skipped, *skip)
		} else {
			found = append(found, groups[i])
		}
	}
	return found, skipped, err
}

// targetGroupsByName holds all the target groups of a region.
type targetGroupsByName = map[string]elb.TargetGroupInVPC

// lazyTargetGroups returns a function that lists the region's target groups on its first call. One listing takes fewer
// calls than asking for each service's target groups.
func (f *Finder) lazyTargetGroups(ctx context.Context) func() (targetGroupsByName, error) {
	return sync.OnceValues(func() (targetGroupsByName, error) { return f.elb.AllTargetGroups(ctx) })
}

func addTargetGroup(s *scaffold.Service, g elb.TargetGroupInVPC) {
	if g.Version == "GRPC" {
		g.Health.Matcher = "" // the matcher holds gRPC codes, and package scaffold reads it as HTTP statuses
	}
	s.TargetGroups, s.Placement.VPC = append(s.TargetGroups, scaffold.TargetGroup{ARN: g.ARN, Protocol: g.Protocol, Health: scaffold.HealthCheck(g.Health)}), g.VPC
}

// okOrRefused reports whether a call succeeded, or was denied or refused. Use it for an optional read, which only improves a
// guess.
func okOrRefused(err error) bool {
	return err == nil || errors.Is(err, fault.ErrDenied) || errors.Is(err, fault.ErrRefused)
}
