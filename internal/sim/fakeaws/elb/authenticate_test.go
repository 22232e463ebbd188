package elb_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func oidc(unauthenticated types.AuthenticateOidcActionConditionalBehaviorEnum) types.Action {
	return types.Action{Type: "authenticate-oidc", Order: new(int32(1)), AuthenticateOidcConfig: &types.AuthenticateOidcActionConfig{
		Issuer: new("https://id.invalid"), AuthorizationEndpoint: new("https://id.invalid/login"),
		TokenEndpoint: new("https://id.invalid/token"), UserInfoEndpoint: new("https://id.invalid/me"),
		ClientId: new("shop"), ClientSecret: new("hush"), OnUnauthenticatedRequest: unauthenticated,
		AuthenticationRequestExtraParams: map[string]string{"prompt": "login"},
	}}
}

func (f *fixture) createListenerWithLogin(login types.Action, protocol types.ProtocolEnum, port int32) (*sdk.CreateListenerOutput, error) {
	in := listenerInput(f.lb, protocol, port, plain(f.a))
	in.DefaultActions[0].Order = new(int32(2))
	in.DefaultActions = append(in.DefaultActions, login)
	return f.sdk.CreateListener(f.Context(), in)
}

func TestALoginIsDescribedWithoutItsSecretAndOutlastsAShift(t *testing.T) {
	f := setUp(t)
	listener := *must(f.createListenerWithLogin(oidc(""), "HTTPS", 443)).Listeners[0].ListenerArn
	rule := *f.rules(listener)[0].RuleArn
	f.locked(func() { f.service.SetForward(rule, map[string]int{f.b: 1}) })

	want := oidc("authenticate")
	config := want.AuthenticateOidcConfig
	config.ClientSecret, config.Scope, config.SessionCookieName, config.SessionTimeout = nil, new("openid"), new("AWSELBAuthSessionCookie"), new(int64(604800))
	got := f.rules(listener)[0].Actions
	f.equal(want, got[0])
	f.equal([]any{int32(2), f.b}, []any{*got[1].Order, *got[1].TargetGroupArn})
}

func TestALoginComesFirstAndNeedsHTTPS(t *testing.T) {
	f := setUp(t)
	f.equal("InvalidLoadBalancerAction", errorCode(f.createListenerWithLogin(oidc(""), "HTTP", 80)))
	late := oidc("")
	late.Order = new(int32(3))
	f.equal("ValidationError", errorCode(f.createListenerWithLogin(late, "HTTPS", 443)))
	f.equal("ValidationError", errorCode(f.sdk.CreateListener(t.Context(), listenerInput(f.lb, "HTTPS", 443, oidc("")))))
}

func TestTheBalancerAnswersThoseWhoHaveNotLoggedIn(t *testing.T) {
	f := setUp(t)
	f.target(f.a, httptest.NewServer(say("a")))
	cognito := types.Action{Type: "authenticate-cognito", Order: new(int32(1)), AuthenticateCognitoConfig: &types.AuthenticateCognitoActionConfig{
		UserPoolArn: new("pool"), UserPoolClientId: new("shop"), UserPoolDomain: new("users"),
	}}
	port := int32(443)
	for want, login := range map[string]types.Action{
		"302 https://id.invalid/login?client_id=shop": oidc(""), "302 https://users.cognito.invalid/": cognito,
		"401": oidc("deny"), "200 a": oidc("allow"),
	} {
		port++
		if got := f.visit(*must(f.createListenerWithLogin(login, "HTTPS", port)).Listeners[0].ListenerArn, "/"); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
