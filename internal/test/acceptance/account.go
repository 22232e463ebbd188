package acceptance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/record"
)

// account calls AWS with the SDK directly, so that a fault in cutover's adapters can't hide itself.
type account struct {
	name       string
	table      *store.Table
	codedeploy *codedeploy.Client
	dynamodb   *dynamodb.Client
	ecr        *ecr.Client
	ecs        *ecs.Client
	elb        *elb.Client
	sts        *sts.Client
}

func newAccount(cfg aws.Config, name string) *account {
	return &account{
		name, store.New(cfg, name), codedeploy.NewFromConfig(cfg), dynamodb.NewFromConfig(cfg),
		ecr.NewFromConfig(cfg), ecs.NewFromConfig(cfg), elb.NewFromConfig(cfg), sts.NewFromConfig(cfg),
	}
}

// checkNamesUnused returns the account's id, and fails if one of the example's names is in use. Some Create calls
// succeed by returning the existing resource of that name, which the cleanup would then destroy.
func (a *account) checkNamesUnused(ctx context.Context) (string, error) {
	caller, err := a.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", fmt.Errorf("find the account: %w", err)
	}
	var problems []error
	checkUnused := func(what string, found bool, err error, missing string) {
		if err != nil && (missing == "" || !awsapi.HasCode(err, missing)) {
			problems = append(problems, fmt.Errorf("look for %s: %w", what, err))
		} else if err == nil && found {
			problems = append(problems, fmt.Errorf("%s exists, and the example needs its name: use another account or region", what))
		}
	}
	clusters, err := a.ecs.DescribeClusters(ctx, &ecs.DescribeClustersInput{Clusters: []string{cluster}})
	checkUnused("cluster "+cluster, err == nil && slices.ContainsFunc(clusters.Clusters, func(c ecstypes.Cluster) bool { return aws.ToString(c.Status) != "INACTIVE" }), err, "")
	revisions, err := a.revisions(ctx)
	checkUnused("task definition family "+service, len(revisions) > 0, err, "")
	_, err = a.repositoryURI(ctx)
	checkUnused("repository "+repository, true, err, "RepositoryNotFoundException")
	_, err = a.codedeploy.GetApplication(ctx, &codedeploy.GetApplicationInput{ApplicationName: new(application)})
	checkUnused("application "+application, true, err, "ApplicationDoesNotExistException")
	_, err = a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{balancer}})
	checkUnused("load balancer "+balancer, true, err, "LoadBalancerNotFound")
	for _, name := range []string{service + "-a", service + "-b"} {
		_, err = a.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: []string{name}})
		checkUnused("target group "+name, true, err, "TargetGroupNotFound")
	}
	return aws.ToString(caller.Account), errors.Join(problems...)
}

// revisions lists the ARNs of the active task definitions in the example's family.
func (a *account) revisions(ctx context.Context) ([]string, error) {
	var arns []string
	for pages := ecs.NewListTaskDefinitionsPaginator(a.ecs, &ecs.ListTaskDefinitionsInput{FamilyPrefix: new(service)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		arns = append(arns, page.TaskDefinitionArns...)
	}
	return slices.DeleteFunc(arns, func(arn string) bool { return !strings.Contains(arn, ":task-definition/"+service+":") }), nil
}

func (a *account) record(ctx context.Context) (record.Record, error) {
	got, _, err := a.table.ReadRecord(ctx, service)
	if err != nil {
		return record.Record{}, err
	}
	if got == nil {
		return record.Record{}, fmt.Errorf("table %s has no record of %s", a.name, service)
	}
	return *got, nil
}

func (a *account) repositoryURI(ctx context.Context) (string, error) {
	out, err := a.ecr.DescribeRepositories(ctx, &ecr.DescribeRepositoriesInput{RepositoryNames: []string{repository}})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.Repositories[0].RepositoryUri), nil
}

func (a *account) latestDigest(ctx context.Context) (string, error) {
	out, err := a.ecr.DescribeImages(ctx, &ecr.DescribeImagesInput{RepositoryName: new(repository), ImageIds: []ecrtypes.ImageIdentifier{{ImageTag: new("latest")}}})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.ImageDetails[0].ImageDigest), nil
}

func (a *account) listeners(ctx context.Context) (elbtypes.LoadBalancer, []elbtypes.Listener, error) {
	balancers, err := a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{balancer}})
	if err != nil {
		return elbtypes.LoadBalancer{}, nil, err
	}
	found, err := a.elb.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: balancers.LoadBalancers[0].LoadBalancerArn})
	if err != nil {
		return elbtypes.LoadBalancer{}, nil, err
	}
	return balancers.LoadBalancers[0], found.Listeners, nil
}

// forwardTargetGroups returns the target groups that the production listener forwards to.
func (a *account) forwardTargetGroups(ctx context.Context) ([]elbtypes.TargetGroupTuple, error) {
	_, listeners, err := a.listeners(ctx)
	if err != nil {
		return nil, err
	}
	for _, listener := range listeners {
		for _, action := range listener.DefaultActions {
			if action.ForwardConfig != nil {
				return action.ForwardConfig.TargetGroups, nil
			}
		}
	}
	return nil, fmt.Errorf("no listener of load balancer %s forwards", balancer)
}

// checkLive fails unless the record has the digest, and its active target group is the only one that has traffic.
func (a *account) checkLive(ctx context.Context, digest string) error {
	got, err := a.record(ctx)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(got.Images["app"], "@"+digest) {
		return fmt.Errorf("the record has image %q, not %s", got.Images["app"], digest)
	}
	groups, err := a.forwardTargetGroups(ctx)
	if err != nil {
		return err
	}
	var live []string
	for _, g := range groups {
		if g.Weight == nil || *g.Weight > 0 {
			live = append(live, aws.ToString(g.TargetGroupArn))
		}
	}
	if !slices.Equal(live, []string{got.ActiveTargetGroupARN}) {
		return fmt.Errorf("the record says %s is live, and the listener %v", got.ActiveTargetGroupARN, live)
	}
	return nil
}

// checkRefusedByHook fails unless the hook stored a failed report for the release. A release that failed before its
// checks ran does not count.
func (a *account) checkRefusedByHook(ctx context.Context, ended release.Release) error {
	report, err := a.table.Report(ctx, ended.DeploymentID, install.BeforeAllowTraffic)
	if err == nil && (report == nil || report.Passed) {
		err = fmt.Errorf("the release failed, but not at its checks: %v", ended.Reason)
	}
	return err
}
