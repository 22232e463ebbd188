// Package fakeapp makes up a program from a service's checks: one that passes them or, from a bad
// image, fails one. It stands in for the user's own application in the simulator.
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

// cookie tells which check a caller ran last, so that one request can get different answers in the
// course of a round, as from an application with state. Its value is too short to be hidden in reports.
const cookie = "sim-check"

// Program answers for one service.
type Program struct {
	// HealthPath is one that no check asks for, for the target groups.
	HealthPath string

	service config.Service
	// paths has the pattern of each check's path, and nil for one that has no path.
	paths []*regexp.Regexp
	// spoiled is the check that a bad image fails, or -1 for the health check.
	spoiled int
}

// Instance is the program as one task runs it.
type Instance struct {
	smoke.Variables
	// Version is what it says where any answer will do.
	Version string
	Bad     bool
	// Shifted says that the task has had the traffic.
	Shifted bool
}

// New returns the program of a service from a valid config.
func New(service config.Service) *Program {
	p := &Program{HealthPath: "/healthz", service: service, spoiled: -1}
	for n := 1; slices.ContainsFunc(service.Checks, func(c config.Check) bool { return bare(c.Path) == p.HealthPath }); n++ {
		p.HealthPath = "/alive" + strings.Repeat("z", n-1)
	}
	for i, c := range service.Checks {
		p.paths = append(p.paths, pathPattern(c))
		// The last one before the shift: the report then has passes too, and no user meets the fault.
		canFail := c.TCP == 0 && (c.Lambda != "" || failingStatus(c.Status) != 0)
		if canFail && (p.spoiled < 0 || runs(c, config.BeforeShift) || !runs(service.Checks[p.spoiled], config.BeforeShift)) {
			p.spoiled = i
		}
	}
	return p
}

func bare(path string) string { return path[:strings.IndexAny(path+"?", "?#")] }

func pathPattern(c config.Check) *regexp.Regexp {
	if c.Path == "" {
		return nil
	}
	const hole = "\x00"
	path, _ := vars.Fill(c.Path, func(vars.Ref, string) (string, error) { return hole, nil }) // the config has been validated
	path = bare(path)
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(path, hole)), hole, ".+") + "$")
}

func runs(c config.Check, side config.When) bool {
	return c.When == config.BeforeAndAfter || cmp.Or(c.When, config.BeforeShift) == side
}

// Fault names what a bad image fails.
func (p *Program) Fault() string {
	if p.spoiled < 0 {
		return "the health check"
	}
	return fmt.Sprintf("the check %q", reachability.Call{Check: p.service.Checks[p.spoiled]}.Label())
}

// Serve answers a request to a task.
func (p *Program) Serve(w http.ResponseWriter, r *http.Request, in Instance) {
	w.Header().Set("X-Simulated-Version", in.Version)
	if r.URL.Path == reachability.GRPCHealthPath {
		p.serveHealth(w, r, in)
		return
	}
	i, side := p.match(r, in)
	switch {
	case in.Bad && i == p.spoiled && i >= 0:
		http.Error(w, in.Version+" is a bad image", failingStatus(p.service.Checks[i].Status))
	case in.Bad && p.spoiled < 0 && r.URL.Path == p.HealthPath:
		http.Error(w, in.Version+" is a bad image", http.StatusInternalServerError)
	case i < 0:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, in.Version)
	default:
		http.SetCookie(w, &http.Cookie{Name: cookie, Value: strconv.Itoa(i), Path: "/"})
		round := round{in, map[string]string{}}
		for _, earlier := range p.service.Checks[:i] {
			if len(earlier.Capture) > 0 && runs(earlier, side) {
				round.answer(earlier)
			}
		}
		round.answer(p.service.Checks[i]).write(w)
	}
}

// match finds the check that a request is for: the first that fits after the caller's last one,
// on the task's own side of the shift if there is one. It returns -1 for any other request.
func (p *Program) match(r *http.Request, in Instance) (int, config.When) {
	if r.URL.Path == p.HealthPath {
		return -1, ""
	}
	from := 0
	if sent, err := r.Cookie(cookie); err == nil {
		last, _ := strconv.ParseUint(sent.Value, 10, 8) // a made-up cookie only changes where the search starts
		from = int(last) + 1
	}
	sides := []config.When{config.BeforeShift, config.AfterShift}
	if in.Shifted {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		for offset := range p.paths {
			i := (from + offset) % len(p.paths)
			if c := p.service.Checks[i]; c.Path != "" && runs(c, side) && cmp.Or(c.Method, http.MethodGet) == r.Method && p.paths[i].MatchString(r.URL.Path) {
				return i, side
			}
		}
	}
	return -1, ""
}

// Reply is the answer of a check's function, on one side of the shift.
func (p *Program) Reply(function string, side config.When, in Instance) []byte {
	var checks []config.Check
	for i, c := range p.service.Checks {
		if c.Lambda != function || !runs(c, side) {
			continue
		}
		checks = append(checks, c)
		if in.Bad && i == p.spoiled {
			return []byte(`{"ok":false,"error":` + quote(in.Version+" is a bad image") + "}")
		}
	}
	needs, wants := round{Instance: in}.expectations(checks...)
	for _, c := range checks {
		if len(c.Status) > 0 {
			wants = append(wants, config.JSONCheck{Path: "$.statusCode", Equals: new(strconv.Itoa(passingStatus(c.Status)))})
		}
	}
	return []byte(needs.within(document(wants)))
}
