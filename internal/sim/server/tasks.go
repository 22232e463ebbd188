package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/sim/server/fakeapp"
)

// serviceParam is the query parameter in which a health check names its service, for an image that several services
// run.
const serviceParam = "service"

// imageHandler returns the HTTP handler that an image's containers run. Several services may run the image, each beside
// other images. So it asks ECS which task received each request, as a real container would ask its metadata endpoint.
func (srv *Server) imageHandler(r *repository, version string, behavior Behavior) http.Handler {
	var last atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		local, overSocket := request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if !overSocket {
			// The simulated load balancer's health check has no socket, so the task is unknown. Answer from what is
			// known of the image.
			service := cmp.Or(srv.service(request.URL.Query().Get(serviceParam)), r.users[0])
			service.program.Serve(w, request, fakeapp.Instance{Version: version, Bad: behavior == Bad})
			return
		}
		from := int(last.Load())
		for offset := range r.users {
			i := (from + offset) % len(r.users)
			instance, found, err := srv.taskInstance(request.Context(), r.users[i], func(t task) bool {
				return slices.Contains(t.endpoints, local.IP.String()) || local.IP.Equal(net.IPv4(127, 0, 0, 1)) && slices.Contains(t.endpoints, strconv.Itoa(local.Port))
			})
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			if found {
				last.Store(int64(i))
				r.users[i].program.Serve(w, request, instance)
				return
			}
		}
		// No task matched: it is stopping, or belongs to a service that was created after the start.
		fmt.Fprintln(w, version)
	})
}

// taskSet identifies the tasks of one deployment. ListTasks finds them with its id as StartedBy.
type taskSet struct {
	id         *string
	deployment string
	shifted    bool
}

// task holds what the fake application needs to know about an ECS task or an EC2 instance.
type task struct {
	// endpoints are the task's own IP address or, in bridge mode, its host ports.
	endpoints  []string
	deployment string
	shifted    bool
	containers []types.Container
}

// taskInstance describes the first of a service's tasks that wanted accepts.
func (srv *Server) taskInstance(ctx context.Context, service *Service, wanted func(task) bool) (in fakeapp.Instance, found bool, _ error) {
	tasks, err := srv.tasks(ctx, service)
	i := slices.IndexFunc(tasks, wanted)
	if i < 0 {
		return in, false, err
	}
	t := tasks[i]
	in = fakeapp.Instance{Variables: smoke.Variables{DeploymentID: t.deployment, Secrets: srv.secrets[service.Name]}, Version: service.Name, Shifted: t.shifted}
	// The first container gets the traffic, and ${image.tag} refers to its image.
	first := t.containers[0]
	in.ImageDigest = aws.ToString(first.ImageDigest)
	source := service.sources[0]
	if in.ImageTag = cmp.Or(imageref.Parse(aws.ToString(first.Image)).Tag, source.rule.Tag); in.ImageTag == "" {
		digests, err := srv.tags(ctx, source.repository)
		if err != nil {
			return in, false, err
		}
		in.ImageTag = source.rule.HighestTag(slices.DeleteFunc(sortedTags(digests), func(tag string) bool { return digests[tag] != in.ImageDigest }))
	}
	srv.mu.Lock()
	defer srv.mu.Unlock()
	var seen []string
	for _, container := range t.containers {
		digest := aws.ToString(container.ImageDigest)
		if b, ours := srv.builds[digest]; ours && !slices.Contains(seen, digest) {
			seen, in.Version, in.Bad = append(seen, digest), in.Version+" "+b.version, in.Bad || b.behavior == Bad
		}
	}
	return in, true, nil
}

func (srv *Server) tasks(ctx context.Context, service *Service) ([]task, error) {
	client, named := ecs.NewFromConfig(srv.box.User), service.config.ECS
	described, err := client.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &named.Cluster, Services: []string{named.Service}})
	if err != nil || len(described.Services) == 0 {
		return nil, err
	}
	sets, err := srv.rollouts(ctx, described.Services[0])
	if err != nil {
		return nil, err
	}
	for _, set := range described.Services[0].TaskSets {
		sets = append(sets, taskSet{set.Id, aws.ToString(set.ExternalId), aws.ToString(set.Status) == "PRIMARY"})
	}
	var tasks []task
	for _, set := range sets {
		for pages := ecs.NewListTasksPaginator(client, &ecs.ListTasksInput{Cluster: &named.Cluster, StartedBy: set.id}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			if len(page.TaskArns) == 0 {
				continue
			}
			out, err := client.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &named.Cluster, Tasks: page.TaskArns})
			if err != nil {
				return nil, err
			}
			for _, t := range out.Tasks {
				tasks = append(tasks, task{endpointsOf(t), set.deployment, set.shifted, t.Containers})
			}
		}
	}
	return tasks, nil
}

func endpointsOf(t types.Task) []string {
	var endpoints []string
	for _, container := range t.Containers {
		for _, nic := range container.NetworkInterfaces {
			endpoints = append(endpoints, aws.ToString(nic.PrivateIpv4Address))
		}
		for _, binding := range container.NetworkBindings {
			endpoints = append(endpoints, strconv.Itoa(int(aws.ToInt32(binding.HostPort))))
		}
	}
	return endpoints
}
