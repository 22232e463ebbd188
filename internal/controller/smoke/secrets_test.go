package smoke

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// marker is in every text that a task sends back, whatever else is there and however that is encoded.
const marker = "echoed"

func encodings(value string) string {
	raw := []byte(value)
	twice := base64.StdEncoding.EncodeToString([]byte(base64.StdEncoding.EncodeToString(raw)))
	return strings.Join([]string{marker, hex.EncodeToString(raw), strings.ReplaceAll(fmt.Sprintf("%d", raw), " ", ","), base32.StdEncoding.EncodeToString(raw), twice}, "-")
}

func TestNoTextIsKeptOfAResponseToASecret(t *testing.T) {
	echo := encodings(password)
	for name, c := range map[string]struct {
		keys    string
		handler http.HandlerFunc
		failure string
	}{
		"a body":     {"status: 200", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, echo, http.StatusForbidden) }, fmt.Sprintf("status 403 with the body (%d bytes, withheld", len(echo)+1)},
		"a value":    {"json: {path: $.a, equals: x}", respondWith(`{"a":"` + echo + `"}`), `$.a equal to "x", got status 200 with the value (`},
		"not JSON":   {"json: {path: $.a}", respondWith(echo), "invalid JSON in the body ("},
		"a header":   {"headers_contain: {a: x}", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("A", "-"+marker) }, "withheld"},
		"a redirect": {"status: 200", http.RedirectHandler("/"+echo, http.StatusFound).ServeHTTP, "withheld"},
		"a host":     {"follow_redirects: true", http.RedirectHandler("http://"+marker+".test/", http.StatusFound).ServeHTTP, "another host"},
		"an encoding": {"body_contains: x", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", echo)
		}, "withheld"},
		"not HTTP": {"status: 200", func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, echo+"\r\n\r\n")
				conn.Close()
			}
		}, "withheld"},
	} {
		t.Run(name, func(t *testing.T) {
			runner := NewRunner(clockWithSleeps(1), nil)
			var retried []checkreport.Result
			runner.Retrying = func(r checkreport.Result) { retried = append(retried, r) }
			results := run(t, runner, suite(t, `checks: {path: /, headers: {Key: "${secret.pw}"}, `+c.keys+"}"), task(t, c.handler))
			if want(t, results, c.failure); len(retried) == 0 || strings.Contains(fmt.Sprint(results, retried), marker) {
				t.Errorf("the task's text shows in %v or %v", results, retried)
			}
		})
	}
}

// The tasks may share a database with an earlier release's tasks, which were sent the secret.
func TestNoResponseOfAServiceWithASecretIsQuoted(t *testing.T) {
	target := task(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" {
			http.Error(w, encodings(password), http.StatusInternalServerError)
		}
	})
	const checks = `checks: [{path: /before}, {path: "/login?pw=${secret.pw}"}, {path: /after, when: both}]`
	results := run(t, NewRunner(unlimitedClock(), nil), suite(t, checks), target)
	want(t, results, "withheld", "", "withheld")

	shifted, err := NewSuite(reachability.Direct(service(t, checks), plain), config.AfterShift, testVariables)
	if err != nil {
		t.Fatal(err)
	}
	want(t, run(t, NewRunner(clockWithSleeps(0), nil), shifted, target), "withheld")
}

func TestAResponseThatIsCapturedFromIsWithheld(t *testing.T) {
	const token = "tok-0123456789"
	target := task(t, respondWith(`{"token":"`+token+`","refresh":"`+marker+`"}`))
	s := suite(t, `checks: {path: /, body_contains: welcome, capture: {token: {json: $.token}}}`)
	want(t, run(t, NewRunner(clockWithSleeps(0), nil), s, target), "the body (45 bytes, withheld")

	onTerminal := NewRunner(clockWithSleeps(0), nil)
	onTerminal.ShowResponses = true
	want(t, run(t, onTerminal, s, target), `{"token":"[redacted]","refresh":"echoed"}`)
}

func TestACookieIsMaskedWhereTextIsShown(t *testing.T) {
	const session = "sess-abcdefghij"
	target := task(t, func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "s", Value: session})
		http.Error(w, strings.Repeat("-", excerptLimit-12)+session+"-----", http.StatusForbidden)
	})
	want(t, once(t, "checks: {path: /}", target), `-[redacted]--"...`)
}

type panicking struct{}

func (panicking) RoundTrip(r *http.Request) (*http.Response, error) { panic(r.Header.Get("Key")) }

func TestAPanicShowsNoSecret(t *testing.T) {
	runner := NewRunner(clockWithSleeps(0), nil)
	runner.Transport = panicking{}
	_, err := runner.Check(t.Context(), suite(t, `checks: {path: /, headers: {Key: "${secret.pw}"}}`), 0, boundTo(1))
	if err == nil || strings.Contains(err.Error(), "s3cr3") {
		t.Errorf("the error is %v", err)
	}
}
