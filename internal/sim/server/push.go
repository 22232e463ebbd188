package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/yamlfile"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

const (
	pushPath        = "/_cutover/push"
	speakerOfPushes = "you"
)

// Behavior is how an image behaves.
type Behavior string

// The qualities.
const (
	Good Behavior = "good"
	// Bad runs, but fails a check.
	Bad Behavior = "bad"
	// Crashing exits as soon as it starts.
	Crashing Behavior = "crashing"
)

// PushRequest asks for a push. Without a Tag or a Repository, the service's rules choose them.
type PushRequest struct {
	Service, Tag, Repository string
	Quality                  Behavior
}

// Pushed is an image that has been pushed. An AMI has no repository; its Digest is its id, and its one tag its name.
type Pushed struct {
	// Repository is a name, and URI the whole of it.
	Repository, URI, Digest string
	// Tags starts with the one that was asked for, or chosen.
	Tags []string
	// Notes say what to expect, where that isn't a plain deployment.
	Notes []string
}

// Refusal is an order that cannot be carried out as it is.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

func (p *Server) push(ctx context.Context, order PushRequest) (Pushed, error) {
	service := p.service(order.Service)
	if service == nil {
		return Pushed{}, p.unknown(order.Service)
	}
	if !slices.Contains([]Behavior{Good, Bad, Crashing}, order.Quality) {
		return Pushed{}, refusef("no image is %s", yamlfile.Quote(string(order.Quality)))
	}
	p.pushing.Lock()
	defer p.pushing.Unlock()
	return service.platform.push(ctx, service, order)
}

func (p *Server) pushImage(ctx context.Context, service *Service, order PushRequest) (Pushed, error) {
	from, err := service.sourceFor(order)
	if err != nil {
		return Pushed{}, err
	}
	digests, err := p.tags(ctx, from.repository)
	if err != nil {
		return Pushed{}, err
	}
	if order.Tag == "" {
		if order.Tag = nextTag(from.rule, keys(digests)); order.Tag == "" {
			return Pushed{}, refusef("no new tag comes to mind that fits %s; name one, as in cutover sim push %s TAG",
				yamlfile.Quote(from.rule.Semver+from.rule.Pattern), service.Name)
		}
	}
	out := Pushed{Repository: from.repository.name, URI: from.repository.uri, Notes: service.outlook(from, order)}
	if out.Tags, out.Digest, err = p.upload(from.repository, order.Tag, order.Quality, keys(digests)); err != nil {
		return Pushed{}, err
	}
	p.listener(sandbox.Activity{Source: speakerOfPushes, LogLine: sandbox.LogLine{
		Service: service.Name,
		Message: fmt.Sprintf("pushed a %s image to %s as %s (%s)", order.Quality, out.Repository, strings.Join(out.Tags, " and "), imageref.Short(out.Digest)),
	}})
	return out, nil
}

func (p *Server) unknown(name string) error {
	var names []string
	for _, service := range p.Services {
		names = append(names, service.Name)
	}
	if near := yamlfile.Nearest(name, names); near != "" {
		return refusef("the simulator has no service %s; did you mean %q?", yamlfile.Quote(name), near)
	}
	return refusef("the simulator has no service %s; it listed its services at the start, and must be restarted to take a new one", yamlfile.Quote(name))
}

// sourceFor prefers one whose rule takes the tag.
func (s *Service) sourceFor(order PushRequest) (source, error) {
	switch {
	case len(s.config.Images) == 0:
		return source{}, refusef(`%s has no "images", so no push deploys it; add some to the config, and restart the simulator`, s.Name)
	case order.Tag != "" && !validTag.MatchString(order.Tag):
		return source{}, refusef("%s is not a tag; use up to 128 letters, digits, _ . and -, starting with neither . nor -", yamlfile.Quote(order.Tag))
	}
	var (
		fitting []source
		names   []string
	)
	for _, from := range s.sources {
		names = append(names, from.repository.name)
		if slices.Contains([]string{"", from.repository.name, from.repository.uri}, order.Repository) {
			fitting = append(fitting, from)
		}
	}
	if len(fitting) == 0 {
		return source{}, refusef("%s does not watch the repository %s; it watches %s", s.Name, yamlfile.Quote(order.Repository), strings.Join(slices.Compact(names), ", "))
	}
	return fitting[max(0, slices.IndexFunc(fitting, func(from source) bool { return from.rule.WhyIgnored(order.Tag) == "" }))], nil
}

// prospects says what will become of a push. why is the rule's objection to it, if any.
func (s *Service) prospects(order PushRequest, why string) []string {
	var notes []string
	switch {
	case why != "":
		notes = append(notes, fmt.Sprintf("%s won't deploy it unasked: %s %s.", s.Name, order.Tag, why))
	case s.config.Mode == config.ModeObserve:
		notes = append(notes, s.Name+" has mode: observe, so the push will only be observed.")
	case s.config.Approval == config.ApprovalRequired:
		notes = append(notes, "The release will wait for: cutover approve "+s.Name)
	}
	if order.Quality == Bad {
		notes = append(notes, "It fails "+s.program.Fault()+".")
	}
	return notes
}

func (s *Service) outlook(from source, order PushRequest) []string {
	notes := s.prospects(order, from.rule.WhyIgnored(order.Tag))
	var others []string
	for _, other := range from.repository.users {
		if other != s && slices.ContainsFunc(other.sources, func(o source) bool { return o.repository == from.repository && o.rule.WhyIgnored(order.Tag) == "" }) {
			others = append(others, other.Name)
		}
	}
	if len(others) > 0 {
		notes = append(notes, "The tag is also watched by "+strings.Join(others, ", ")+".")
	}
	return notes
}

// pushReply has one of its fields set.
type pushReply struct {
	Pushed           *Pushed
	Refusal, Failure string
}

func (p *Server) servePush(w http.ResponseWriter, r *http.Request) {
	var order PushRequest
	// A web page can't send this type to another site unasked.
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&order) != nil {
		http.Error(w, "use cutover sim push", http.StatusBadRequest)
		return
	}
	pushed, err := p.push(r.Context(), order)
	reply := pushReply{Pushed: &pushed}
	if refusal, refused := errors.AsType[Refusal](err); refused {
		reply = pushReply{Refusal: string(refusal)}
	} else if err != nil {
		reply = pushReply{Failure: err.Error()}
	}
	_ = json.NewEncoder(w).Encode(reply) // a caller that has gone needs no reply
}
