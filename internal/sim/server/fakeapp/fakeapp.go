// Package fakeapp stands in for the user's application in the simulator. It derives its responses from a service's
// checks, so that a good image passes them all and a bad image fails one.
package fakeapp

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// cookie records which check the caller ran last. Two checks that send the same request can then get different
// responses, as they would from an application with state. Its value is short enough not to be redacted from reports.
const cookie = "sim-check"

// Program is the fake application of one service.
type Program struct {
	// HealthPath is the path for the target groups' health check. None of the service's checks uses it.
	HealthPath string

	service config.Service
	// paths has a pattern for each check's path, or nil for a check that has no path.
	paths []*regexp.Regexp
	// failingCheck is the index of the check that a bad image fails, or -1 if it fails the health check.
	failingCheck int
}

// Instance describes the task or EC2 instance that the program answers for.
type Instance struct {
	smoke.Variables
	// Version is the response body when the check accepts any body.
	Version string
	Bad     bool
	// Shifted is set once traffic has been shifted to the task.
	Shifted bool
}

// New returns the program for a service. The service must come from a validated config.
func New(service config.Service) *Program {
	p := &Program{HealthPath: "/healthz", service: service, failingCheck: -1}
	for n := 1; slices.ContainsFunc(service.Checks, func(c config.Check) bool { return stripQuery(c.Path) == p.HealthPath }); n++ {
		p.HealthPath = "/alive" + strings.Repeat("z", n-1)
	}
	for i, c := range service.Checks {
		p.paths = append(p.paths, pathPattern(c))
		// Prefer the last check before the shift. The report then shows some passes too, and the bad image never gets
		// traffic.
		canFail := c.TCP == 0 && (c.Lambda != "" || failingStatus(c.Status) != 0)
		if canFail && (p.failingCheck < 0 || runsOn(c, config.BeforeShift) || !runsOn(service.Checks[p.failingCheck], config.BeforeShift)) {
			p.failingCheck = i
		}
	}
	return p
}

func stripQuery(path string) string { return path[:strings.IndexAny(path+"?", "?#")] }

func pathPattern(c config.Check) *regexp.Regexp {
	if c.Path == "" {
		return nil
	}
	const placeholder = "\x00"
	path, _ := vars.Fill(c.Path, func(vars.Ref, string) (string, error) { return placeholder, nil }) // The config has been validated.
	path = stripQuery(path)
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(path, placeholder)), placeholder, ".+") + "$")
}

func runsOn(c config.Check, side config.When) bool {
	return c.When == config.BeforeAndAfter || cmp.Or(c.When, config.BeforeShift) == side
}

// FailingCheck names the check that a bad image fails, for use in a sentence.
func (p *Program) FailingCheck() string {
	if p.failingCheck < 0 {
		return "the health check"
	}
	return fmt.Sprintf("the check %q", reachability.Call{Check: p.service.Checks[p.failingCheck]}.Label())
}

// Serve answers an HTTP request as the given instance would.
func (p *Program) Serve(w http.ResponseWriter, r *http.Request, in Instance) {
	w.Header().Set("X-Simulated-Version", in.Version)
	if r.URL.Path == reachability.GRPCHealthPath {
		p.serveHealth(w, r, in)
		return
	}
	i, side := p.match(r, in)
	switch {
	case in.Bad && i == p.failingCheck && i >= 0:
		http.Error(w, in.Version+" is a bad image", failingStatus(p.service.Checks[i].Status))
	case in.Bad && p.failingCheck < 0 && r.URL.Path == p.HealthPath:
		http.Error(w, in.Version+" is a bad image", http.StatusInternalServerError)
	case i < 0:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, in.Version)
	default:
		http.SetCookie(w, &http.Cookie{Name: cookie, Value: strconv.Itoa(i), Path: "/"})
		round := round{in, map[string]string{}}
		for _, earlier := range p.service.Checks[:i] {
			if len(earlier.Capture) > 0 && runsOn(earlier, side) {
				round.answer(earlier)
			}
		}
		round.answer(p.service.Checks[i]).write(w)
	}
}

// match returns the index of the check that sent a request, or -1 if no check did. It takes the first matching check
// after the caller's previous check, and prefers the side of the shift that the task is on.
func (p *Program) match(r *http.Request, in Instance) (int, config.When) {
	if r.URL.Path == p.HealthPath {
		return -1, ""
	}
	from := 0
	if sent, err := r.Cookie(cookie); err == nil {
		last, _ := strconv.ParseUint(sent.Value, 10, 8) // An invalid cookie only changes where the search starts.
		from = int(last) + 1
	}
	sides := []config.When{config.BeforeShift, config.AfterShift}
	if in.Shifted {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		for offset := range p.paths {
			i := (from + offset) % len(p.paths)
			if c := p.service.Checks[i]; c.Path != "" && runsOn(c, side) && cmp.Or(c.Method, http.MethodGet) == r.Method && p.paths[i].MatchString(r.URL.Path) {
				return i, side
			}
		}
	}
	return -1, ""
}

// Reply returns the response of a Lambda check's function, for one side of the shift.
func (p *Program) Reply(function string, side config.When, in Instance) []byte {
	var checks []config.Check
	for i, c := range p.service.Checks {
		if c.Lambda != function || !runsOn(c, side) {
			continue
		}
		checks = append(checks, c)
		if in.Bad && i == p.failingCheck {
			return []byte(`{"ok":false,"error":` + quote(in.Version+" is a bad image") + "}")
		}
	}
	constraints, wants := round{Instance: in}.expectations(checks...)
	for _, c := range checks {
		if len(c.Status) > 0 {
			wants = append(wants, config.JSONCheck{Path: "$.statusCode", Equals: new(strconv.Itoa(passingStatus(c.Status)))})
		}
	}
	return []byte(constraints.extendJSON(document(wants)))
}
