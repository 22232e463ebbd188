// Package server is a simulated account that fits a config, with cutover installed and the clock
// running, for a person to try commands against.
package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/sim/server/fakeapp"
)

const (
	// warmUp is time for the first tasks to start, and then for the first sweep.
	warmUp = time.Minute + time.Second
	// firstDeployment is longer than any strategy takes.
	firstDeployment = 15 * time.Minute
)

// Options are a playground's settings.
type Options struct {
	Config *config.Config
	// Region applies where the config implies none.
	Region string
	// Command starts the process of each function, which should call ServeFunction.
	Command sandbox.Command
	// OneAddress keeps everything on 127.0.0.1, as happens anyway on a system with no other loopback address.
	OneAddress bool
	// Strategy is for every service that has no codedeploy. Left empty, each one's checks decide.
	Strategy Strategy
}

// Server is a running account.
type Server struct {
	// Services are sorted by name.
	Services []*Service

	box        *sandbox.Sandbox
	config     *config.Config
	oneAddress bool
	strategy   Strategy
	// hooked are the services that ECS calls the hook for.
	hooked []*fixtures.Infrastructure
	// secrets holds each secret's value by its service and name.
	secrets map[string]map[string]string

	// pushing is held for the whole of a push, and mu for a look at builds.
	pushing, mu sync.Mutex
	// amis has the names that are taken, and is guarded by pushing.
	amis names
	// repositories is by account and name, and builds by digest or AMI.
	repositories map[string]*repository
	builds       map[string]build
	listener     func(sandbox.Activity)
}

// Service is one of the config's, running.
type Service struct {
	Name string
	// URL is where its users reach it.
	URL string
	// DeployedBy names the controller, and any strategy of its own.
	DeployedBy string
	// Notes say what a person would otherwise stumble over.
	Notes []string

	config   config.Service
	program  *fakeapp.Program
	platform platform
	// sources has an entry for each image rule, or one that nothing watches.
	sources []source
}

// Start builds the account, installs cutover and lets the first sweep pass. The caller closes it.
func Start(ctx context.Context, options Options) (*Server, error) {
	// The warm-up brings the clock to the present. The seed keeps one run's digests apart from the last's.
	now := time.Now()
	box, err := sandbox.Start(fakeaws.Options{Start: now.Truncate(time.Second).Add(-2 * warmUp), Seed: uint64(now.UnixNano())}, options.Command)
	if err != nil {
		return nil, err
	}
	p := &Server{
		box: box, config: options.Config, oneAddress: options.OneAddress, strategy: options.Strategy,
		repositories: map[string]*repository{}, amis: names{}, builds: map[string]build{}, listener: func(sandbox.Activity) {},
	}
	box.Cloud.NoHistory = true
	box.Cloud.Partition, box.Cloud.Account, box.Cloud.Region = home(p.config, box.Cloud.Account, cmp.Or(options.Region, box.Cloud.Region))
	box.User = box.AWSConfig("user")
	for _, name := range slices.Sorted(maps.Keys(p.config.Services)) {
		service := p.config.Services[name]
		p.Services = append(p.Services, p.newService(service))
	}
	for _, step := range []func(context.Context) error{
		p.createNetwork, p.createSecrets, p.createTopic, p.createFunctions, p.createRepositories, p.createServices, p.install, p.takeNotes,
	} {
		if err := step(ctx); err != nil {
			box.Close()
			return nil, fmt.Errorf("set up the simulated account: %w", err)
		}
	}
	box.Gateway.Mount(pushPath, http.HandlerFunc(p.servePush))
	return p, nil
}

func (p *Server) install(ctx context.Context) error {
	simulated := *p.config
	simulated.Services = map[string]config.Service{}
	for name, service := range p.config.Services {
		simulated.Services[name] = p.simulated(service)
	}
	text, err := json.Marshal(simulated)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.box.Close)()
	p.box.Advance(warmUp)
	// The ECS controller makes a deployment of a service's first tasks, bake and all.
	if err := p.box.AdvanceUntil(firstDeployment, func() bool { return ctx.Err() != nil || !p.box.Deploying() }); err != nil {
		return err
	}
	if err := p.box.Install(ctx, string(text)); err != nil {
		return err
	}
	if err := errors.Join(p.attachHooks(ctx), p.attachLaunchHooks(ctx)); err != nil {
		return err
	}
	p.box.Advance(warmUp)
	// Commands compare this with the person's own file.
	return p.box.Table.SaveManifest(ctx, install.ManifestOf(p.config))
}

// Account is the account's id.
func (p *Server) Account() string { return p.box.Cloud.Account }

// Region is the account's one region.
func (p *Server) Region() string { return p.box.Cloud.Region }

// Endpoint is the URL of every AWS service.
func (p *Server) Endpoint() string { return p.box.Endpoint() }

// Now is the virtual time.
func (p *Server) Now() time.Time { return p.box.Now() }

// Run lets the clock flow at speed times real time until the context ends, and then closes the account.
func (p *Server) Run(ctx context.Context, speed float64) {
	// Closing ends a function that is at work, which the clock would wait for.
	stop := context.AfterFunc(ctx, p.box.Close)
	defer stop()
	p.box.Run(ctx, speed)
	p.Close()
}

// Close ends the account's processes and removes its files. A second call waits for the first.
func (p *Server) Close() { p.box.Close() }
