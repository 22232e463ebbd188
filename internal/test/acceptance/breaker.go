package acceptance

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const (
	breakerService = service + "-breaker"
	// breakerThreshold is the number of failed tasks that trips the circuit breaker of a service with one task.
	breakerThreshold = 3
)

// tryCircuitBreaker finds out whether the circuit breaker counts tasks that run and then exit. It runs such a revision
// in a separate service, which cutover doesn't manage.
func (r *run) tryCircuitBreaker(ctx context.Context, revision string) error {
	example, err := r.describeService(ctx, service)
	if err != nil {
		return err
	}
	_, err = r.ecs.CreateService(ctx, &ecs.CreateServiceInput{
		Cluster: new(cluster), ServiceName: new(breakerService), TaskDefinition: &revision, DesiredCount: new(int32(1)),
		LaunchType: example.LaunchType, NetworkConfiguration: example.NetworkConfiguration,
		DeploymentConfiguration: &types.DeploymentConfiguration{DeploymentCircuitBreaker: &types.DeploymentCircuitBreaker{Enable: true}},
	})
	if err != nil {
		return err
	}
	return r.waitUntil(ctx, "the circuit breaker has had its chance", func(ctx context.Context) (bool, error) {
		stopped, err := r.ecs.ListTasks(ctx, &ecs.ListTasksInput{Cluster: new(cluster), ServiceName: new(breakerService), DesiredStatus: types.DesiredStatusStopped})
		if err != nil {
			return false, err
		}
		s, err := r.describeService(ctx, breakerService)
		if err != nil || len(s.Deployments) == 0 {
			return false, err
		}
		// Wait for one more exit than the threshold, so that the circuit breaker has had time to count the earlier
		// exits.
		d := s.Deployments[0]
		if d.RolloutState != types.DeploymentRolloutStateFailed && len(stopped.TaskArns) <= breakerThreshold {
			return false, nil
		}
		r.observed.note(breakerCounts, "it counted %d of %d stopped tasks, and the deployment was %s", d.FailedTasks, len(stopped.TaskArns), d.RolloutState)
		return true, nil
	})
}

func (a *account) describeService(ctx context.Context, name string) (types.Service, error) {
	out, err := a.ecs.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: new(cluster), Services: []string{name}})
	if err != nil || len(out.Services) == 0 {
		return types.Service{}, err
	}
	return out.Services[0], nil
}

// deleteBreakerService also succeeds if the service or the cluster was never created.
func (a *account) deleteBreakerService(ctx context.Context) error {
	_, err := a.ecs.DeleteService(ctx, &ecs.DeleteServiceInput{Cluster: new(cluster), Service: new(breakerService), Force: new(true)})
	_, noService := errors.AsType[*types.ServiceNotFoundException](err)
	_, noCluster := errors.AsType[*types.ClusterNotFoundException](err)
	if err == nil || noService || noCluster {
		return nil
	}
	return fmt.Errorf("delete service %s: %w", breakerService, err)
}
