package elb_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// inProcess is an HTTP client that hands the SDK's requests straight to the simulated API.
type inProcess struct{ api wire.API }

func (p inProcess) Do(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	call := &wire.Call{Request: r, Body: body}
	call.Operation = p.api.Operation(call)
	reply := p.api.Serve(call)
	return &http.Response{StatusCode: reply.Status, Header: reply.Header, Body: io.NopCloser(bytes.NewReader(reply.Body))}, err
}

// fixture has an Application Load Balancer and two target groups, a and b.
type fixture struct {
	*testing.T
	cloud    *cloud.Cloud
	service  *elb.Service
	sdk      *sdk.Client
	lb, a, b string
}

func setUp(t *testing.T) *fixture {
	f := &fixture{T: t, cloud: cloud.New(time.Unix(1767323045, 0), 1, cloud.Facts{})}
	f.service = elb.New(f.cloud)
	t.Cleanup(f.service.Close)
	f.sdk = sdk.New(sdk.Options{
		Region: f.cloud.Region, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		BaseEndpoint: new("http://127.0.0.1"), HTTPClient: inProcess{f.service.API()}, Retryer: aws.NopRetryer{},
	})
	f.lb, f.a, f.b = f.balancer("shop", "application"), f.group("a", "HTTP"), f.group("b", "HTTP")
	return f
}

// must panics on an error. It can't take a *testing.T, because Go allows no other argument beside a call with two
// results.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorCode[T any](_ T, err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	if err != nil {
		return err.Error()
	}
	return "ok"
}

func (f *fixture) equal(want, got any) {
	f.Helper()
	unexported := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".noSmithyDocumentSerde" }, cmp.Ignore())
	if diff := cmp.Diff(want, got, unexported, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("-want +got:\n%s", diff)
	}
}

func (f *fixture) locked(do func()) {
	f.cloud.Lock()
	defer f.cloud.Unlock()
	do()
}

func (f *fixture) balancer(name string, kind types.LoadBalancerTypeEnum) string {
	in := &sdk.CreateLoadBalancerInput{Name: &name, Type: kind, Subnets: []string{"subnet-1", "subnet-2"}}
	return *must(f.sdk.CreateLoadBalancer(f.Context(), in)).LoadBalancers[0].LoadBalancerArn
}

func groupInput(name string, protocol types.ProtocolEnum) *sdk.CreateTargetGroupInput {
	return &sdk.CreateTargetGroupInput{Name: &name, Protocol: protocol, Port: aws.Int32(8080), VpcId: new("vpc-1"), TargetType: "ip"}
}

func (f *fixture) group(name string, protocol types.ProtocolEnum) string {
	return *must(f.sdk.CreateTargetGroup(f.Context(), groupInput(name, protocol))).TargetGroups[0].TargetGroupArn
}

func listenerInput(lb string, protocol types.ProtocolEnum, port int32, action types.Action) *sdk.CreateListenerInput {
	in := &sdk.CreateListenerInput{LoadBalancerArn: &lb, Protocol: protocol, Port: &port, DefaultActions: []types.Action{action}}
	if protocol == "HTTPS" || protocol == "TLS" {
		in.Certificates = []types.Certificate{{CertificateArn: new("certificate")}}
	}
	return in
}

func (f *fixture) listener(protocol types.ProtocolEnum, port int32, action types.Action) string {
	return *must(f.sdk.CreateListener(f.Context(), listenerInput(f.lb, protocol, port, action))).Listeners[0].ListenerArn
}

func ruleInput(listener string, priority int32, action types.Action, conditions ...types.RuleCondition) *sdk.CreateRuleInput {
	return &sdk.CreateRuleInput{ListenerArn: &listener, Priority: &priority, Actions: []types.Action{action}, Conditions: conditions}
}

func (f *fixture) rule(listener string, priority int32, action types.Action, conditions ...types.RuleCondition) string {
	return *must(f.sdk.CreateRule(f.Context(), ruleInput(listener, priority, action, conditions...))).Rules[0].RuleArn
}

func (f *fixture) rules(listener string) []types.Rule {
	return must(f.sdk.DescribeRules(f.Context(), &sdk.DescribeRulesInput{ListenerArn: &listener})).Rules
}

func plain(group string) types.Action { return types.Action{Type: "forward", TargetGroupArn: &group} }

func share(group string, weight int32) types.TargetGroupTuple {
	return types.TargetGroupTuple{TargetGroupArn: &group, Weight: &weight}
}

func weighted(groups ...types.TargetGroupTuple) types.Action {
	return types.Action{Type: "forward", ForwardConfig: &types.ForwardActionConfig{TargetGroups: groups}}
}

func fixed(status, body string) types.Action {
	return types.Action{Type: "fixed-response", FixedResponseConfig: &types.FixedResponseActionConfig{StatusCode: &status, MessageBody: &body}}
}

func path(pattern string) types.RuleCondition {
	return types.RuleCondition{Field: new("path-pattern"), Values: []string{pattern}}
}
