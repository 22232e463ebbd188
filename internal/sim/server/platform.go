package server

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/server/fakeapp"
)

// platform is what differs between the kinds of service.
type platform struct {
	// create builds a service, and returns the ARN of its production listener.
	create func(_ context.Context, _ *Service, balancers names) (string, error)
	// push is called with pushing held.
	push func(context.Context, *Service, PushRequest) (Pushed, error)
	// instance describes the first of a service's tasks or instances that is wanted.
	instance func(_ context.Context, _ *Service, wanted func(task) bool) (_ fakeapp.Instance, found bool, _ error)
	// unwatched says, after the word there, which key a service that watches nothing lacks.
	unwatched string
}

func (p *Server) newService(c config.Service) *Service {
	s := &Service{Name: c.Name, config: c}
	switch c.Platform() {
	case config.PlatformCodeDeploy:
		s.program, s.platform = fakeapp.New(c), p.onECS(p.createWithCodeDeploy)
	case config.PlatformECS:
		s.program, s.platform = fakeapp.New(c), p.onECS(p.createWithController)
	case config.PlatformASG:
		s.program, s.platform = fakeapp.New(c.WithoutShift()), platform{p.createGroup, p.pushAMI, p.groupInstance, `is no "ami"`}
	}
	return s
}

// Watches reports whether any push could deploy the service.
func (s *Service) Watches() bool { return len(s.config.Images) > 0 || s.config.AMI != nil }

func (p *Server) onECS(build func(context.Context, *Service, fixtures.Spec) (*fixtures.Infrastructure, error)) platform {
	create := func(ctx context.Context, service *Service, balancers names) (string, error) {
		built, err := build(ctx, service, p.spec(service, balancers.take(balancerName(service.Name))))
		if err == nil && built.TestListener && p.needsHTTPS(service.config) {
			err = p.secureListener(ctx, built.TestListenerARN)
		}
		if err == nil && built.TestListener && p.oneAddress {
			err = p.moveToFreePort(ctx, built.TestListenerARN)
		}
		if err != nil {
			return "", err
		}
		if len(service.config.Roles) == 0 && !p.oneAddress {
			service.note(`With no "roles", Fargate couldn't pull the image, so the tasks run on EC2 in bridge mode.`)
		}
		return built.ListenerARN, nil
	}
	return platform{create, p.pushImage, p.taskInstance, `are no "images"`}
}
