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

// askedOf is the parameter by which a health check names its service, to an image that several run.
const askedOf = "service"

// handler is an image's program. The image may serve several services, beside other images, so it
// asks ECS which task a request has reached, as a real one would ask its metadata endpoint.
func (p *Server) handler(r *repository, version string, quality Behavior) http.Handler {
	var last atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		local, overSocket := request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if !overSocket {
			// The load balancer's health check comes to no address, so the image alone must answer.
			service := cmp.Or(p.service(request.URL.Query().Get(askedOf)), r.users[0])
			service.program.Serve(w, request, fakeapp.Instance{Version: version, Bad: quality == Bad})
			return
		}
		from := int(last.Load())
		for offset := range r.users {
			i := (from + offset) % len(r.users)
			instance, found, err := p.taskInstance(request.Context(), r.users[i], func(t task) bool {
				return slices.Contains(t.places, local.IP.String()) || local.IP.Equal(net.IPv4(127, 0, 0, 1)) && slices.Contains(t.places, strconv.Itoa(local.Port))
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
		// The task is stopping, or belongs to a service that someone has added.
		fmt.Fprintln(w, version)
	})
}

// taskSet is the tasks of one deployment, which ECS lists as started by its id.
type taskSet struct {
	id         *string
	deployment string
	shifted    bool
}

// task is as much of one as its program needs to know.
type task struct {
	// places are its own address, or its ports on the host.
	places     []string
	deployment string
	shifted    bool
	containers []types.Container
}

// taskInstance describes the first of a service's tasks that is wanted.
func (p *Server) taskInstance(ctx context.Context, service *Service, wanted func(task) bool) (in fakeapp.Instance, found bool, _ error) {
	tasks, err := p.tasks(ctx, service)
	i := slices.IndexFunc(tasks, wanted)
	if i < 0 {
		return in, false, err
	}
	t := tasks[i]
	in = fakeapp.Instance{Variables: smoke.Variables{DeploymentID: t.deployment, Secrets: p.secrets[service.Name]}, Version: service.Name, Shifted: t.shifted}
	// The first container gets the traffic, and is the one that ${image.tag} speaks of.
	first := t.containers[0]
	in.ImageDigest = aws.ToString(first.ImageDigest)
	source := service.sources[0]
	if in.ImageTag = cmp.Or(imageref.Parse(aws.ToString(first.Image)).Tag, source.rule.Tag); in.ImageTag == "" {
		digests, err := p.tags(ctx, source.repository)
		if err != nil {
			return in, false, err
		}
		in.ImageTag = source.rule.HighestTag(slices.DeleteFunc(keys(digests), func(tag string) bool { return digests[tag] != in.ImageDigest }))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var told []string
	for _, container := range t.containers {
		digest := aws.ToString(container.ImageDigest)
		if b, ours := p.builds[digest]; ours && !slices.Contains(told, digest) {
			told, in.Version, in.Bad = append(told, digest), in.Version+" "+b.version, in.Bad || b.quality == Bad
		}
	}
	return in, true, nil
}

func (p *Server) tasks(ctx context.Context, service *Service) ([]task, error) {
	client, named := ecs.NewFromConfig(p.box.User), service.config.ECS
	described, err := client.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &named.Cluster, Services: []string{named.Service}})
	if err != nil || len(described.Services) == 0 {
		return nil, err
	}
	sets, err := p.rollouts(ctx, described.Services[0])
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
				tasks = append(tasks, task{placesOf(t), set.deployment, set.shifted, t.Containers})
			}
		}
	}
	return tasks, nil
}

func placesOf(t types.Task) []string {
	var places []string
	for _, container := range t.Containers {
		for _, card := range container.NetworkInterfaces {
			places = append(places, aws.ToString(card.PrivateIpv4Address))
		}
		for _, binding := range container.NetworkBindings {
			places = append(places, strconv.Itoa(int(aws.ToInt32(binding.HostPort))))
		}
	}
	return places
}
