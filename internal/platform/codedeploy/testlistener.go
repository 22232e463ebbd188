package codedeploy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/elb"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/internal/smoke"
	"github.com/cutover/cutover/shared/config"
)

var errNoTestListener = errors.New("the deployment group has no test listener, and without network in cutover.yaml the hook can't reach the tasks")

// testListener returns the way to a target group through the test listener. Every request is held
// against the listener's rules first: on a shared listener, another service could answer it.
func (p *Platform) testListener(ctx context.Context, name config.Service, group elb.TargetGroup) (smoke.Target, error) {
	g, err := p.group(ctx, name.CodeDeploy)
	if err != nil {
		return smoke.Target{}, err
	}
	if g == nil || g.testListener == "" {
		return smoke.Target{}, errNoTestListener
	}
	var (
		address elb.Address
		rules   []routing.Rule
	)
	err = parallel.Do(
		func() (err error) { address, err = p.elb.Address(ctx, g.testListener); return err },
		func() (err error) { rules, err = p.elb.Rules(ctx, g.testListener); return err },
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
		Host: address.Host, Port: address.Port, TLS: isTLS(address.Protocol), HostHeader: host,
		Admit: func(r *http.Request) error {
			if !routing.Reaches(rules, request(r), group.ARN) {
				return fmt.Errorf("the test listener's rules would not send it to the new tasks' target group %s", groupName)
			}
			return nil
		},
	}, nil
}

func request(r *http.Request) routing.Request {
	host := r.URL.Hostname()
	if r.Host != "" {
		host = (&url.URL{Host: r.Host}).Hostname()
	}
	return routing.Request{Method: r.Method, Host: host, Path: r.URL.Path, Header: r.Header.Values, Query: strings.Split(r.URL.RawQuery, "&")}
}

func isTLS(protocol string) bool { return protocol == "HTTPS" || protocol == "TLS" }
