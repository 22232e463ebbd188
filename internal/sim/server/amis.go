package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/yamlfile"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/sim/server/fakeapp"
)

var validAMIName = regexp.MustCompile(`^[\w()\[\] ./'@-]{3,128}$`)

func (p *Server) pushAMI(_ context.Context, service *Service, order PushRequest) (Pushed, error) {
	rule := service.config.AMI
	switch {
	case rule == nil:
		return Pushed{}, refusef(`%s has no "ami", so no AMI deploys it; add one to the config, and restart the simulator`, service.Name)
	case order.Repository != "":
		return Pushed{}, refusef("%s is an Auto Scaling group, and an AMI has no repository; leave out --repository", service.Name)
	case order.Tag == "":
		if order.Tag = p.nextAMI(rule.Name); order.Tag == "" {
			return Pushed{}, refusef("no new name comes to mind that fits %s; name one, as in cutover sim push %s NAME", yamlfile.Quote(rule.Name), service.Name)
		}
	case !validAMIName.MatchString(order.Tag):
		return Pushed{}, refusef("%s is not an AMI's name; use 3 to 128 letters, digits, spaces and ()[]./-'@_", yamlfile.Quote(order.Tag))
	case p.amis[order.Tag]:
		return Pushed{}, refusef("an AMI is named %s already, and unlike a tag, a name can't move; choose another", yamlfile.Quote(order.Tag))
	}
	id, err := p.registerAMI(service, rule, order.Tag, order.Quality)
	if err != nil {
		return Pushed{}, err
	}
	p.listener(sandbox.Activity{Source: speakerOfPushes, LogLine: sandbox.LogLine{
		Service: service.Name, Message: fmt.Sprintf("registered a %s AMI as %s (%s)", order.Quality, order.Tag, id),
	}})
	var why string
	if pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(rule.Name)); !regexp.MustCompile("^" + pattern + "$").MatchString(order.Tag) {
		why = "doesn't match " + yamlfile.Quote(rule.Name)
	}
	return Pushed{Digest: id, Tags: []string{order.Tag}, Notes: service.prospects(order, why)}, nil
}

// nextAMI makes up a name that fits a pattern and isn't taken, or is empty.
func (p *Server) nextAMI(pattern string) string {
	for n := 1; n <= len(p.amis)+1; n++ {
		name := []byte(strings.ReplaceAll(strings.Replace(pattern, "*", "v"+strconv.Itoa(n), 1), "*", ""))
		for i, rest := len(name)-1, n; i >= 0; i-- {
			if name[i] == '?' {
				name[i], rest = byte('0'+rest%10), rest/10
			}
		}
		if !p.amis[string(name)] {
			return string(name)
		}
	}
	return ""
}

func (p *Server) registerAMI(service *Service, rule *config.AMI, name string, quality Behavior) (string, error) {
	ami := ec2.AMI{Name: name, Tags: rule.Tags, Program: cloud.Program{Handler: p.amiHandler(service, name, quality), AlsoHTTP2: true}}
	if owner := rule.Owners[0]; owner != "self" {
		ami.Owner = owner
	}
	if quality == Crashing {
		ami.Program.ExitCode = 1
	}
	// No instance may ask what the AMI is before that is noted.
	p.mu.Lock()
	defer p.mu.Unlock()
	id, err := p.box.RegisterAMI(ami)
	if err == nil {
		p.amis[name], p.builds[id] = true, build{name, quality}
	}
	return id, err
}

// amiHandler is an AMI's program. Other groups may take the AMI too, so it asks whose instance a request has reached.
func (p *Server) amiHandler(first *Service, name string, quality Behavior) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		local, overSocket := request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		for _, service := range slices.Concat([]*Service{first}, p.Services) {
			if !overSocket || service.config.ASG == nil {
				continue
			}
			instance, found, err := p.groupInstance(request.Context(), service, func(t task) bool { return t.places[0] == local.IP.String() })
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			if found {
				service.program.Serve(w, request, instance)
				return
			}
		}
		// The load balancer's health check comes to no address, so the AMI alone must answer.
		cmp.Or(p.service(request.URL.Query().Get(askedOf)), first).program.Serve(w, request, fakeapp.Instance{Version: name, Bad: quality == Bad})
	})
}
