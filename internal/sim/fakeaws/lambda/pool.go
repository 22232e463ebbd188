package lambda

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// pool runs a function as a set of processes, each of which serves one invocation at a time.
type pool struct {
	command, env []string
	slots        chan struct{}

	mu      sync.Mutex
	warm    []*worker
	retired bool
}

func (s *Service) newPool(f Function) (*pool, error) {
	if s.endpoint == "" {
		return nil, errors.New("a command needs sockets, and the simulator runs in memory")
	}
	if f.Processes < 0 {
		return nil, errors.New("the number of processes is negative")
	}
	program, err := exec.LookPath(f.Command[0])
	if err != nil {
		return nil, err
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	env, err := s.environment(f, program)
	if err != nil {
		return nil, err
	}
	return &pool{
		command: append([]string{program}, f.Command[1:]...), env: env,
		slots: make(chan struct{}, cmp.Or(f.Processes, 16)),
	}, nil
}

func (s *Service) environment(f Function, program string) ([]string, error) {
	reserved := map[string]string{
		"AWS_ACCESS_KEY_ID": f.Name, "AWS_SECRET_ACCESS_KEY": "simulated", "AWS_SESSION_TOKEN": "simulated",
		"AWS_REGION": s.cloud.Region, "AWS_DEFAULT_REGION": s.cloud.Region,
		"AWS_ENDPOINT_URL": s.endpoint, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_LAMBDA_FUNCTION_NAME": f.Name, "AWS_LAMBDA_FUNCTION_VERSION": latest,
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128", "AWS_LAMBDA_INITIALIZATION_TYPE": "on-demand",
		"AWS_LAMBDA_LOG_GROUP_NAME": "/aws/lambda/" + f.Name, "AWS_LAMBDA_LOG_STREAM_NAME": "[" + latest + "]simulated",
		"LAMBDA_TASK_ROOT": filepath.Dir(program), "_HANDLER": filepath.Base(program),
	}
	all := map[string]string{"TZ": "UTC", "LANG": "en_US.UTF-8", "PATH": "/usr/local/bin:/usr/bin:/bin"}
	for name, value := range f.Env {
		if _, ok := reserved[name]; ok || name == runtimeAPIVariable || strings.HasPrefix(name, "AWS_ENDPOINT_URL") {
			return nil, fmt.Errorf("the environment variable %s is reserved", name)
		}
		all[name] = value
	}
	maps.Copy(all, reserved)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		env = append(env, name+"="+all[name])
	}
	return env, nil
}

func (p *pool) run(in *invocation) ([]byte, *Error) {
	s := in.service
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-s.ctx.Done():
		return nil, errClosed
	}
	log := func(text string) { s.log(in.Function, text) }
	w := p.takeWarm()
	if w == nil {
		var failure *Error
		if w, failure = startWorker(s.ctx, p.command, p.env, log); failure != nil {
			log(failure.Error())
			return nil, failure
		}
	}
	r, reusable := w.invoke(s.ctx, in)
	if !reusable || !p.keepWarm(w) {
		w.stop()
	}
	return r.response, r.err
}

func (p *pool) takeWarm() *worker {
	for {
		p.mu.Lock()
		if len(p.warm) == 0 {
			p.mu.Unlock()
			return nil
		}
		w := p.warm[len(p.warm)-1]
		p.warm = p.warm[:len(p.warm)-1]
		p.mu.Unlock()
		select {
		case <-w.process.exited:
			w.stop()
		default:
			return w
		}
	}
}

func (p *pool) keepWarm(w *worker) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.retired {
		p.warm = append(p.warm, w)
	}
	return !p.retired
}

func (p *pool) retire() {
	p.mu.Lock()
	warm := p.warm
	p.warm, p.retired = nil, true
	p.mu.Unlock()
	for _, w := range warm {
		w.stop()
	}
}
