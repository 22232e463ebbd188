package newtasks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/elb"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/internal/smoke"
)

var errNoTestListener = errors.New("the service has no test listener, and without network in cutover.yaml the hook can't reach the tasks")

// testListener returns the way to a target group through the test listener. Every request is held
// against the listener's rules first: on a shared listener, another service could answer it.
func (f Finder) testListener(ctx context.Context, arn string, group elb.TargetGroup) (smoke.Target, error) {
	if arn == "" {
		return smoke.Target{}, errNoTestListener
	}
	var (
		address elb.Address
		rules   []routing.Rule
	)
	err := parallel.Do(
		func() (err error) { address, err = f.ELB.Address(ctx, arn); return err },
		func() (err error) { rules, err = f.ELB.Rules(ctx, arn); return err },
	)
	if err != nil {
		return smoke.Target{}, err
	}
	groupName := routing.GroupName(group.ARN)
	host, found := routing.HostFor(rules, group.ARN)
	if !found {
		return smoke.Target{}, fmt.Errorf("the test listener does not forward to the new tasks' target group %s", groupName)
	}
	return smoke.Target{
		Host: address.Host, Port: address.Port, TLS: elb.IsTLS(address.Protocol), HostHeader: host,
		Admit: func(r *http.Request) error {
			if !routing.Reaches(rules, request(r), group.ARN) {
				return fmt.Errorf("the test listener's rules would not send it to the new tasks' target group %s", groupName)
			}
			return nil
		},
	}, nil
}

// OutOfReach says why a service's checks could not go through its test listener, if that is their way.
func OutOfReach(ctx context.Context, balancers *elb.Client, service release.Service, listener string, port int, groups map[string]elb.TargetGroup) (*reason.Reason, error) {
	switch {
	case install.CheckVia(service.HasNetwork, service.Service) != config.ViaTestListener || !install.MakesRequests(service.Service):
		return nil, nil
	case listener == "" && service.HasNetwork:
		return new(reason.New(reason.ChecksCannotReach, "check_via is test_listener, but the service has none")), nil
	case listener == "":
		return new(reason.New(reason.ChecksCannotReach, "%v", errNoTestListener)), nil
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if other := groups[name].Health.Port; install.UsesHealthCheck(service.Service) && other != 0 && other != port {
			return new(reason.New(reason.ChecksCannotReach, "the service has no checks, and the health check of %s is on port %d, which the test listener doesn't lead to", name, other)), nil
		}
	}
	// A listener that is gone shows in the routes.
	address, err := balancers.Address(ctx, listener)
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return nil, err
	}
	if address.Internal && !service.HasNetwork {
		return new(reason.New(reason.ChecksCannotReach, "the test listener's load balancer is internal, and cutover.yaml has no network")), nil
	}
	return nil, nil
}

func request(r *http.Request) routing.Request {
	host := r.URL.Hostname()
	if r.Host != "" {
		host = (&url.URL{Host: r.Host}).Hostname()
	}
	return routing.Request{Method: r.Method, Host: host, Path: r.URL.Path, Header: r.Header.Values, Query: strings.Split(r.URL.RawQuery, "&")}
}
