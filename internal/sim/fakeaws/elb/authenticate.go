package elb

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	authenticateOIDC    = "authenticate-oidc"
	authenticateCognito = "authenticate-cognito"
)

// session holds the settings that the OIDC and Cognito actions have in common.
type session struct {
	SessionCookieName, Scope string
	SessionTimeout           *int
	OnUnauthenticatedRequest string
	ExtraParams              []extraParam `xml:"AuthenticationRequestExtraParams>entry"`
}

type extraParam struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

type oidc struct {
	session
	Issuer, AuthorizationEndpoint, TokenEndpoint, UserInfoEndpoint string

	ClientID string `xml:"ClientId"`
	// These two fields are read from a request, but no Describe call returns them.
	ClientSecret string `xml:"-" query:"ClientSecret"`
	KeepSecret   bool   `xml:"-" query:"UseExistingClientSecret"`
}

type cognito struct {
	session
	PoolARN  string `xml:"UserPoolArn"`
	ClientID string `xml:"UserPoolClientId"`
	Domain   string `xml:"UserPoolDomain"`
}

func (a action) authenticates() bool {
	return a.Type == authenticateOIDC || a.Type == authenticateCognito
}

// splitAuthentication validates the authenticate action, if there is one, and returns it apart from the other actions.
func splitAuthentication(list actions, listenerProtocol string) (login *action, rest actions, _ error) {
	i := slices.IndexFunc(list, action.authenticates)
	if i < 0 {
		return nil, list, nil
	}
	login, rest = &list[i], slices.Delete(slices.Clone(list), i, i+1)
	switch {
	case listenerProtocol != "HTTPS":
		return nil, nil, wire.Errorf("InvalidLoadBalancerAction", "Actions of type '%s' are supported only on HTTPS listeners", login.Type)
	case slices.ContainsFunc(list, func(a action) bool { return a.Order == nil }):
		return nil, nil, invalid("An order must be specified for each action of a rule that has several")
	case slices.ContainsFunc(rest, func(a action) bool { return *a.Order <= *login.Order }):
		return nil, nil, invalid("An action of type '%s' must come before the action that routes", login.Type)
	}
	complete := login.Cognito.complete
	if login.Type == authenticateOIDC {
		complete = login.OIDC.complete
	}
	return login, rest, cmp.Or(complete(), inRange("order", login.Order, 1, 50000))
}

func (o *oidc) complete() error {
	switch {
	case o == nil || slices.Contains([]string{o.Issuer, o.AuthorizationEndpoint, o.TokenEndpoint, o.UserInfoEndpoint, o.ClientID}, ""):
		return invalid("An %s action must have an issuer, its three endpoints and a client ID", authenticateOIDC)
	case (o.ClientSecret != "") == o.KeepSecret:
		return invalid("You must either specify a client secret or set UseExistingClientSecret to true")
	}
	return o.session.complete()
}

func (c *cognito) complete() error {
	if c == nil || slices.Contains([]string{c.PoolARN, c.ClientID, c.Domain}, "") {
		return invalid("An %s action must have a user pool, its client ID and its domain", authenticateCognito)
	}
	return c.session.complete()
}

func (s *session) complete() error {
	s.SessionCookieName, s.Scope = cmp.Or(s.SessionCookieName, "AWSELBAuthSessionCookie"), cmp.Or(s.Scope, "openid")
	s.SessionTimeout = cmp.Or(s.SessionTimeout, new(604800))
	s.OnUnauthenticatedRequest = cmp.Or(s.OnUnauthenticatedRequest, "authenticate")
	return oneOf("onUnauthenticatedRequest", s.OnUnauthenticatedRequest, "authenticate", "deny", "allow")
}

// provider returns an authenticate action's settings, the identity provider's login page and the client id.
func (a *action) provider() (_ session, page, clientID string) {
	if a.Type == authenticateOIDC {
		return a.OIDC.session, a.OIDC.AuthorizationEndpoint, a.OIDC.ClientID
	}
	// The host is under .invalid, because with Cognito's real name a client that followed the redirect would connect to
	// AWS.
	return a.Cognito.session, "https://" + a.Cognito.Domain + ".cognito.invalid/oauth2/authorize", a.Cognito.ClientID
}

// requiresLogin reports that the authenticate action answers the request itself. That goes for every request, because
// no user has a session in the simulator.
func (a action) requiresLogin() bool {
	if a.authentication == nil {
		return false
	}
	settings, _, _ := a.authentication.provider()
	return settings.OnUnauthenticatedRequest != "allow"
}

func (a *action) challenge(w http.ResponseWriter, r *http.Request) {
	settings, page, clientID := a.provider()
	if settings.OnUnauthenticatedRequest == "deny" {
		writeStatus(w, http.StatusUnauthorized)
		return
	}
	query := url.Values{
		"client_id": {clientID}, "response_type": {"code"}, "scope": {settings.Scope},
		"redirect_uri": {"https://" + r.Host + "/oauth2/idpresponse"},
	}
	w.Header().Set("Location", page+"?"+query.Encode())
	writeStatus(w, http.StatusFound)
}
