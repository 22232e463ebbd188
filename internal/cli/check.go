package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/clock"
)

type checkCommand struct {
	Service string `arg:"" help:"The service's name in the config."`

	URL          string           `required:"" placeholder:"URL" help:"Where the service runs, such as http://localhost:8080."`
	Path         string           `placeholder:"PATH" help:"The health check's path, for a service with no checks before the shift."`
	When         config.When      `default:"both" enum:"before,after,both" help:"Which side of the shift to rehearse: before, after or both."`
	Timeout      *config.Duration `placeholder:"DURATION" help:"How long the checks may fail before they start passing, in place of check_timeout."`
	HTTP2        bool             `name:"http2" help:"Speak HTTP/2, as the checks do behind an HTTP2 or gRPC target group."`
	JUnit        string           `name:"junit" placeholder:"FILE" help:"Also write the results as JUnit XML."`
	ImageTag     string           `placeholder:"TAG" help:"The value of the variable image.tag."`
	ImageDigest  string           `placeholder:"DIGEST" help:"The value of the variable image.digest."`
	DeploymentID string           `placeholder:"ID" help:"The value of the variable deployment.id."`
}

// Help is the long part of --help.
func (checkCommand) Help() string {
	return `Checks are tried until they hold steadily or the time ends, as in a deployment. Lambda checks are skipped. A secret is read from CUTOVER_SECRET_<NAME>. Exits 0 if the checks hold, 1 if one fails, and 2 on wrong usage or config, or if every check would be skipped.

Examples:

    cutover check api --url http://localhost:8080
    cutover check api --url http://localhost:8080 --image-tag v42 --timeout 10s
    CUTOVER_SECRET_TOKEN=dev cutover check api --url http://localhost:8080 --junit checks.xml
    cutover check web --url http://localhost:3000 --path /healthz`
}

func (c checkCommand) Run(s *session) error {
	address, err := parseURL(c.URL)
	if err != nil {
		return err
	}
	service, err := c.service(s)
	if err != nil {
		return err
	}
	timeout := *cmp.Or(c.Timeout, new(config.Duration(install.CheckTimeout(service, 0))))
	if timeout <= 0 {
		return usagef("--timeout is %s; write a time above zero, such as 10s", timeout)
	}
	sides, err := c.sides(&service)
	if err != nil {
		return err
	}
	variables, err := c.variables(service, sides)
	if err != nil {
		return err
	}
	var junit *os.File
	if c.JUnit != "" {
		// Create the file before the checks run, so that a wrong path fails at once and an earlier run's results can't
		// be mistaken for this run's.
		if junit, err = os.Create(c.JUnit); err != nil {
			return usagef("--junit: %w", err)
		}
		defer func() { _ = junit.Close() }()
	}

	if service.CheckTLS != nil && address.Scheme != "https" {
		fmt.Fprintln(s.stderr, "TLS goes untested: check_tls applies only to an https:// URL")
	}
	report := checkView{Service: service.Name, URL: c.URL}
	for _, when := range sides {
		suite, err := smoke.NewSuite(c.setup(service, address), when, variables)
		if err != nil {
			return usageError(err)
		}
		fmt.Fprintf(s.stderr, "Running the checks of %s %s the shift against %s, for up to %s\n", service.Name, when, c.URL, timeout)
		results, err := c.runSuite(s, smoke.Target{ID: "rehearsal", Host: address.Hostname()}, suite, time.Duration(timeout))
		if err != nil {
			return err
		}
		report.add(when, results)
	}
	if junit != nil {
		if err := errors.Join(report.writeJUnit(junit), junit.Close()); err != nil {
			return fmt.Errorf("write %s: %w", c.JUnit, err)
		}
	}
	return report.print(s)
}

// service prefers the local file, because a rehearsal is for checks that are not installed yet, and needs no account. It asks
// the installation if there is no file, or if the service may be a registered one.
func (c checkCommand) service(s *session) (config.Service, error) {
	if config.HoldsOneService(s.Config) {
		service, err := config.LoadService(c.Service, s.Config)
		return service, s.configError(err)
	}
	file, err := s.installationFile()
	if err != nil {
		return config.Service{}, err
	}
	if file != nil {
		if service, inFile := file.Services[c.Service]; inFile {
			return service, nil
		}
		if !file.RegisteredServices {
			return config.Service{}, unknownService(s.Config, c.Service, file.Services)
		}
	}
	if _, err := s.open(file); err != nil {
		return config.Service{}, err
	}
	return s.service(c.Service)
}

func (c checkCommand) runSuite(s *session, target smoke.Target, suite *smoke.Suite, timeout time.Duration) ([]checkreport.Result, error) {
	runner := smoke.NewRunner(clock.System{}, nil)
	// A response may contain a secret. Show responses only on a terminal, because a pipe or a file may end up in a CI
	// log.
	runner.ShowResponses = s.out.Width > 0 && !s.JSON && c.JUnit == ""
	if c.Timeout != nil {
		runner.TimeoutName = "--timeout"
	}
	var lastLine string
	runner.Retrying = func(r checkreport.Result) {
		if line := fmt.Sprintf("  trying again: %s got %s", r.Check, r.Got); line != lastLine {
			lastLine = line
			fmt.Fprintln(s.stderr, line)
		}
	}
	results, err := runner.Check(s.ctx, suite, timeout, target)
	if s.ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	return results, err
}

// setup treats the URL as the only task of a target group that has no health check.
func (c checkCommand) setup(service config.Service, address *url.URL) reachability.Setup {
	group := reachability.TargetGroup{Protocol: strings.ToUpper(address.Scheme), Port: map[string]int{"http": 80, "https": 443}[address.Scheme]}
	if port, err := strconv.Atoi(address.Port()); err == nil {
		group.Port = port
	}
	if c.HTTP2 {
		group.Version = "HTTP2"
	}
	service.Checks = slices.Clone(service.Checks)
	for i := range service.Checks {
		if check := &service.Checks[i]; check.Port == 0 {
			check.Host = cmp.Or(check.Host, address.Host)
		}
	}
	return reachability.Direct(service, group)
}

// parseURL validates --url. Its errors never repeat the whole URL, which may contain a password.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, usagef("--url needs http:// or https:// and a host, as in http://localhost:8080")
	case u.User != nil:
		return nil, usagef("--url cannot hold a user or password; send them in a check's headers")
	case strings.HasSuffix(u.Host, ":"):
		return nil, usagef("--url has a colon but no port; write one from 1 to 65535, or remove the colon")
	case strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return nil, usagef("--url takes no path, as each check has its own; write %s://%s", u.Scheme, u.Host)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, usagef("--url has the port %s; write one from 1 to 65535", u.Port())
	}
	return u, nil
}

func hasChecks(service config.Service, side config.When) bool { return len(service.ChecksOn(side)) > 0 }

// sides returns the sides of the shift that have checks to run. If --path was given, it first adds that to the service
// as a check.
func (c checkCommand) sides(service *config.Service) ([]config.When, error) {
	if c.Path != "" {
		switch {
		case c.When == config.AfterShift || hasChecks(*service, config.BeforeShift):
			return nil, usagef("--path stands in for the health check, which runs only before the shift and only where no check does; remove it")
		case !strings.HasPrefix(c.Path, "/"):
			return nil, usagef("--path must start with /; write %q", "/"+c.Path)
		}
		service.Checks = append(service.Checks, config.Check{Path: vars.Literal(c.Path)})
	}
	sides := slices.DeleteFunc([]config.When{config.BeforeShift, config.AfterShift}, func(when config.When) bool {
		return c.When != when && c.When != config.BeforeAndAfter || !hasChecks(*service, when)
	})
	switch {
	case len(sides) == 0 && c.When == config.AfterShift:
		return nil, usagef(`%s has no checks after the shift; give one "when: after", or leave out --when`, service.Name)
	case len(sides) == 0:
		return nil, usagef(`%s has no checks before the shift, so a deployment runs its target group's health check; `+
			`give that check's path, as in --path /healthz, or add "checks" to its config`, service.Name)
	}
	if requests := withoutLambdas(*service); !slices.ContainsFunc(sides, func(when config.When) bool { return hasChecks(requests, when) }) {
		scope := ""
		if c.When != config.BeforeAndAfter {
			scope = fmt.Sprintf(" %s the shift", c.When)
		}
		return nil, usagef(`no check would run: %s has only lambda checks%s, and a function is called only in a deployment; `+
			`add a check with a "path" to its config`, service.Name, scope)
	}
	return sides, nil
}

func withoutLambdas(service config.Service) config.Service {
	service.Checks = slices.DeleteFunc(slices.Clone(service.Checks), func(c config.Check) bool { return c.Lambda != "" })
	return service
}

// variables collects the values of the checks' variables from the flags and the environment. Its error lists every
// missing value at once.
func (c checkCommand) variables(service config.Service, sides []config.When) (smoke.Variables, error) {
	variables := smoke.Variables{ImageTag: c.ImageTag, ImageDigest: c.ImageDigest, DeploymentID: c.DeploymentID, Secrets: map[string]string{}}
	service = withoutLambdas(service)
	flags := map[vars.Ref]struct{ name, value string }{
		vars.ImageTag:     {"--image-tag", c.ImageTag},
		vars.ImageDigest:  {"--image-digest", c.ImageDigest},
		vars.DeploymentID: {"--deployment-id", c.DeploymentID},
	}
	var missing []string
	for _, when := range sides {
		var refs []vars.Ref
		for _, check := range service.ChecksOn(when) {
			refs = append(refs, check.Variables()...)
		}
		for _, ref := range refs {
			if flag, ok := flags[ref]; ok && flag.value == "" {
				missing = append(missing, fmt.Sprintf("%s (pass %s)", ref, flag.name))
			}
			if name, ok := ref.Secret(); ok {
				variable := "CUTOVER_SECRET_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
				if variables.Secrets[name] = cmp.Or(os.Getenv(variable), os.Getenv("CUTOVER_SECRET_"+name)); variables.Secrets[name] == "" {
					missing = append(missing, fmt.Sprintf("%s (set %s)", ref, variable))
				}
			}
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		return variables, usagef("the checks need a value for %s", strings.Join(slices.Compact(missing), ", "))
	}
	return variables, nil
}
