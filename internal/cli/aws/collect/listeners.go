package collect

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

const loadBalancerNotFound = "LoadBalancerNotFound"

func (s *scan) readRoutes(service *doctor.Service) {
	production, test := service.ShiftedRoutes()
	var balancers []string
	for _, listener := range append(production, test...) {
		if listener != "" {
			balancers = append(balancers, balancerOf(listener))
		}
	}
	all := &service.ECS.Listeners
	for _, balancer := range distinct(balancers) {
		found := s.listeners(balancer)
		all.Value, all.Err = append(all.Value, found.Value...), cmp.Or(all.Err, found.Err)
	}
	if s.facts.ChecksVia(*service) != config.ViaTestListener {
		return
	}
	tests := doctor.Fetched[map[string]doctor.TestListener]{Value: map[string]doctor.TestListener{}, Err: all.Err}
	for _, route := range test {
		arn := elb.ListenerOf(route)
		if i := slices.IndexFunc(all.Value, func(l doctor.Listener) bool { return l.ARN == arn }); i >= 0 {
			listener := s.listener(arn)
			tests.Value[route], tests.Err = doctor.TestListener{Listener: listener.Value, Rules: all.Value[i].Rules}, cmp.Or(tests.Err, listener.Err)
		}
	}
	service.ECS.TestListeners = tests
}

// balancerOf derives a load balancer's ARN from the ARN of a listener or a rule. It makes no call, so it works even if the
// listener or rule is gone.
func balancerOf(route string) string {
	return strings.Replace(path.Dir(elb.ListenerOf(route)), ":listener/", ":loadbalancer/", 1)
}

func (s *scan) listeners(balancer string) doctor.Fetched[[]doctor.Listener] {
	const action = "elasticloadbalancing:DescribeListeners"
	return readOnce(s, action, balancer, func() doctor.Fetched[[]doctor.Listener] {
		var all []doctor.Listener
		pages := elbv2.NewDescribeListenersPaginator(elbv2.NewFromConfig(s.aws), &elbv2.DescribeListenersInput{LoadBalancerArn: &balancer})
		err := awsapi.EachPage(s.ctx, pages, func(page *elbv2.DescribeListenersOutput) {
			for _, l := range page.Listeners {
				all = append(all, doctor.Listener{ARN: aws.ToString(l.ListenerArn), Port: int(aws.ToInt32(l.Port))})
			}
		})
		if err != nil && !awsapi.HasCode(err, loadBalancerNotFound) {
			return fetched(all, action, err)
		}
		for i, l := range all {
			rules, err := elb.New(s.aws).Rules(s.ctx, l.ARN)
			if err != nil {
				return fetched(all, "elasticloadbalancing:DescribeRules", err)
			}
			all[i].Rules = rules
		}
		return fetched(all, action, nil)
	})
}

// listener reads a listener's address. DescribeListeners has just returned this listener, so any failure is attributed to
// DescribeLoadBalancers.
func (s *scan) listener(arn string) doctor.Fetched[reachability.Listener] {
	const action = "elasticloadbalancing:DescribeLoadBalancers"
	return readOnce(s, action, arn, func() doctor.Fetched[reachability.Listener] {
		listener, err := elb.New(s.aws).Listener(s.ctx, arn)
		return fetched(listener, action, err)
	})
}
