package elb_test

import (
	"net/http/httptest"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const lag = 30 * time.Second

func TestNodesApplyEachChangeLateAndInOrder(t *testing.T) {
	f := setUp(t)
	f.service.RuleLag = lag
	f.target(f.a, httptest.NewServer(say("a")))
	f.target(f.b, httptest.NewServer(say("b")))
	listener := f.listener("HTTP", 80, fixed("404", "default"))
	rule := f.rule(listener, 1, plain(f.a), path("/*"))

	f.locked(func() { f.service.SetForward(rule, map[string]int{f.b: 1}) })
	f.equal(f.b, *f.rules(listener)[0].Actions[0].TargetGroupArn)
	f.cloud.Advance(lag - time.Second)
	must(f.sdk.ModifyRule(t.Context(), &sdk.ModifyRuleInput{RuleArn: &rule, Actions: []types.Action{fixed("200", "closed")}}))
	f.equal("200 a", f.visit(listener, "/"))
	f.cloud.Advance(time.Second)
	f.equal("200 b", f.visit(listener, "/"))
	f.cloud.Advance(lag)
	f.equal("200 closed", f.visit(listener, "/"))
}

func TestLagEndsWhenTheOldGroupIsEmpty(t *testing.T) {
	f := setUp(t)
	f.service.RuleLag, f.lb = lag, f.balancer("edge", "network")
	blue, green := f.group("blue", "TCP"), f.group("green", "TCP")
	old := f.target(blue, httptest.NewServer(say("blue")))
	f.target(green, httptest.NewServer(say("green")))
	listener := f.listener("TCP", 80, plain(blue))

	must(f.sdk.ModifyListener(t.Context(), &sdk.ModifyListenerInput{ListenerArn: &listener, DefaultActions: []types.Action{plain(green)}}))
	f.equal("200 blue", f.visit(listener, "/"))
	f.locked(func() { f.service.Deregister(blue, old) })
	f.equal("200 green", f.visit(listener, "/"))
}

func TestLagEndsInRealTimeWhileTheClockStandsStill(t *testing.T) {
	f := setUp(t)
	f.service.RuleLag = time.Nanosecond
	listener := f.listener("HTTP", 80, fixed("200", "old"))
	must(f.sdk.ModifyListener(t.Context(), &sdk.ModifyListenerInput{ListenerArn: &listener, DefaultActions: []types.Action{fixed("200", "new")}}))
	f.equal("200 new", f.visit(listener, "/"))
}
