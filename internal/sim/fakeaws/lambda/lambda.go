// Package lambda simulates AWS Lambda. A function is a real process, served through the Runtime API,
// or a Go func. The virtual clock stands still while one runs; its timeout is in real time.
package lambda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Function is what Register takes. It has a Command or a Handler.
type Function struct {
	// Name is also the access key id of the function's process.
	Name string
	// Timeout is a minute unless set.
	Timeout time.Duration

	// Command is a program that speaks the Runtime API, and its arguments.
	Command []string
	// Env is added to Lambda's own variables. Nothing is inherited.
	Env map[string]string
	// Processes is how many may run at once, 16 unless set. More invocations wait, in real time.
	Processes int

	// InVPC has the function become inactive when it is idle.
	InVPC bool

	// Handler runs in this process, with Lambda's context. See also Output and Sleep.
	Handler func(ctx context.Context, payload []byte) ([]byte, error)
}

// runner is the code of one registered function.
type runner interface {
	run(*invocation) ([]byte, *Error)
	// retire lets running invocations end, and keeps nothing warm.
	retire()
}

type function struct {
	name, arn string
	timeout   time.Duration
	runner    runner
	// network is nil outside a VPC.
	network *network
}

// Service holds the functions. Only InvokeAsync and InvokeThen are called with the cloud's lock held.
type Service struct {
	cloud    *cloud.Cloud
	endpoint string
	logs     logs

	// ctx ends at Close, and running is what Close then waits for.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	functions   map[string]*function
	aliases     map[string]string
	invocations []Invocation
	deadLetters []Invocation
}

// New returns a service whose processes reach AWS at the endpoint. With none, only handlers can run.
func New(c *cloud.Cloud, endpoint string) *Service {
	s := &Service{cloud: c, endpoint: endpoint, functions: map[string]*function{}, aliases: map[string]string{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

var namePattern = regexp.MustCompile(`^[\w-]{1,64}$`)

// Register adds a function, or replaces the one of that name. Running invocations end on the old code.
func (s *Service) Register(in Function) error {
	f := &function{name: in.Name, arn: s.cloud.ARN("lambda", "function:"+in.Name), timeout: cmp.Or(in.Timeout, time.Minute)}
	var err error
	switch {
	case !namePattern.MatchString(in.Name):
		err = errors.New("a name is 1 to 64 letters, digits, hyphens and underscores")
	case in.Timeout < 0 || in.Timeout > 15*time.Minute:
		err = fmt.Errorf("the timeout %v is not within 15 minutes", in.Timeout)
	case (in.Handler == nil) == (len(in.Command) == 0):
		err = errors.New("give either a command or a handler")
	case in.Handler != nil:
		f.runner = handler(in.Handler)
	default:
		f.runner, err = s.newPool(in)
	}
	if err != nil {
		return fmt.Errorf("function %q: %w", in.Name, err)
	}
	s.cloud.Lock()
	if in.InVPC {
		f.network = &network{used: s.cloud.Now()}
	}
	old := s.functions[in.Name]
	s.functions[in.Name] = f
	s.cloud.Unlock()
	if old != nil {
		old.runner.retire()
	}
	return nil
}

// Alias lets a function be invoked by another reference too, such as NAME:live or another account's ARN.
func (s *Service) Alias(reference, name string) {
	s.cloud.Lock()
	defer s.cloud.Unlock()
	s.aliases[reference] = name
}

// Exists says whether a function has the name.
func (s *Service) Exists(name string) bool {
	s.cloud.Lock()
	defer s.cloud.Unlock()
	return s.functions[name] != nil
}

// Delete removes a function, if it exists. Running invocations end as usual, and are not tried again.
func (s *Service) Delete(name string) {
	s.cloud.Lock()
	old := s.functions[name]
	delete(s.functions, name)
	s.cloud.Unlock()
	if old != nil {
		old.runner.retire()
	}
}

// Close ends every invocation and every process that the service started.
func (s *Service) Close() {
	s.cloud.Lock()
	s.cancel()
	functions := slices.Collect(maps.Values(s.functions))
	s.cloud.Unlock()
	s.running.Wait()
	for _, f := range functions {
		f.runner.retire()
	}
}

// find takes a name, an ARN, the account's partial ARN or an alias. The only version is $LATEST.
func (s *Service) find(nameOrARN string) (*function, error) {
	name := strings.TrimPrefix(cmp.Or(s.aliases[nameOrARN], nameOrARN), s.cloud.ARN("lambda", "function:"))
	name = strings.TrimPrefix(name, s.cloud.Account+":function:")
	if f := s.functions[strings.TrimSuffix(name, ":"+latest)]; f != nil {
		return f, nil
	}
	if !strings.HasPrefix(name, "arn:") {
		name = s.cloud.ARN("lambda", "function:"+name)
	}
	return nil, &wire.Error{Status: http.StatusNotFound, Code: "ResourceNotFoundException", Message: "Function not found: " + name}
}
