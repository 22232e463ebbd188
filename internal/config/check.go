package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config/vars"
)

// MaxCheckTimeout leaves the hook time to finish and answer within Lambda's 15 minutes.
const MaxCheckTimeout = Duration(13 * time.Minute)

// Check is one request or connection to a new task, or one call of a Lambda function, and the response that it expects. Its
// strings may contain variables such as ${image.tag}.
type Check struct {
	// Name identifies the check in reports.
	Name string `json:"name,omitempty"`
	// When is empty for BeforeShift.
	When When `json:"when,omitempty"`

	// Lambda is a function's name or ARN. It is called in place of a request.
	Lambda string `json:"lambda,omitempty"`

	// GRPC is the service name to send to the standard gRPC health service. An empty name asks about the whole server.
	GRPC *string `json:"grpc,omitempty" text:"verbatim"`
	// TCP is a port that must accept a connection.
	TCP int `json:"tcp,omitempty"`
	// Port is the port that the request goes to. Zero means the port that gets the traffic.
	Port int `json:"port,omitempty"`

	// Method is empty for GET.
	Method          string            `json:"method,omitempty"`
	Path            string            `json:"path,omitempty"`
	Host            string            `json:"host,omitempty"`
	Headers         map[string]string `json:"headers,omitempty"`
	Body            string            `json:"body,omitempty" text:"verbatim"`
	FollowRedirects bool              `json:"follow_redirects,omitempty"`

	// Status lists the status codes that pass. If it is empty, any 2xx passes.
	Status Statuses `json:"status,omitempty"`
	// HeadersContain maps a response header to text that the header must contain.
	HeadersContain map[string]string `json:"headers_contain,omitempty"`
	BodyContains   string            `json:"body_contains,omitempty" text:"verbatim"`
	// BodyMatches is a regular expression in Go's syntax.
	BodyMatches string      `json:"body_matches,omitempty" text:"verbatim"`
	JSON        []JSONCheck `json:"json,omitempty"`
	MaxLatency  Latency     `json:"max_latency,omitempty"`

	// Capture names values of the response, which later checks use as ${capture.NAME}.
	Capture map[string]Capture `json:"capture,omitempty"`
}

// ChecksOn returns the checks that run on one side of the traffic shift: BeforeShift or AfterShift.
func (s Service) ChecksOn(side When) []Check {
	return slices.DeleteFunc(slices.Clone(s.Checks), func(c Check) bool {
		return c.When != BeforeAndAfter && cmp.Or(c.When, BeforeShift) != side
	})
}

// SentVariables returns the variables in the check's request, sorted.
func (c Check) SentVariables() []vars.Ref {
	return variablesIn(slices.AppendSeq([]string{c.Path, c.Host, c.Body}, maps.Values(c.Headers)))
}

// Variables returns the variables in the check's request and in its expectations, sorted.
func (c Check) Variables() []vars.Ref {
	texts := slices.AppendSeq([]string{c.BodyContains, c.BodyMatches}, maps.Values(c.HeadersContain))
	for _, j := range c.JSON {
		texts = append(texts, *cmp.Or(j.Equals, new("")), *cmp.Or(j.NotEquals, new("")), j.Contains, j.Matches, j.AtLeast, j.AtMost)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(variablesIn(texts), c.SentVariables()...))))
}

func variablesIn(texts []string) (all []vars.Ref) {
	for _, text := range texts {
		refs, _ := vars.Refs(text) // Validation has already refused any text with a malformed variable.
		all = append(all, refs...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Confidential reports whether a secret or a capture is in the check's request or in its response.
func (c Check) Confidential() bool {
	return len(c.Capture) > 0 || slices.ContainsFunc(c.Variables(), vars.Ref.Confidential)
}

// SecretsOn returns the sorted names of the secrets that the checks on one side of the shift use.
func (s Service) SecretsOn(side When) (names []string) {
	for _, c := range s.ChecksOn(side) {
		for _, ref := range c.Variables() {
			if name, ok := ref.Secret(); ok {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// When says on which side of the traffic shift a check runs.
type When string

// A check that fails after the shift rolls the deployment back.
const (
	BeforeShift    When = "before"
	AfterShift     When = "after"
	BeforeAndAfter When = "both"
)

// JSONCheck compares the value that a JSONPath selects. With no comparison, the path only has to select something. Expected
// values are kept as written, and are parsed as the JSON type of the selected value.
type JSONCheck struct {
	Path      string  `json:"path"`
	Equals    *string `json:"equals,omitempty" text:"verbatim"`
	NotEquals *string `json:"not_equals,omitempty" text:"verbatim"`
	Contains  string  `json:"contains,omitempty" text:"verbatim"`
	Matches   string  `json:"matches,omitempty" text:"verbatim"`
	AtLeast   string  `json:"at_least,omitempty"`
	AtMost    string  `json:"at_most,omitempty"`
	Exists    *bool   `json:"exists,omitempty"`
}

// Capture takes a value from a response, in one of three ways.
type Capture struct {
	JSON   string `json:"json,omitempty"`
	Header string `json:"header,omitempty"`
	// Regex captures its first group, or its whole match if it has no group.
	Regex string `json:"regex,omitempty" text:"verbatim"`
}

// CheckVia is the route by which checks reach new tasks.
type CheckVia string

// Checks go straight to each task, or through the load balancer's test listener.
const (
	ViaTasks        CheckVia = "tasks"
	ViaTestListener CheckVia = "test_listener"
)

// CheckTLS turns on certificate verification. Without it, checks accept any certificate, as a load balancer does.
type CheckTLS struct {
	// ServerName is sent as SNI and must be in the certificate. The default is the check's host.
	ServerName string `json:"server_name,omitempty"`
	// CA holds the certificates to trust, as PEM. The default is the system's certificates.
	CA string `json:"ca,omitempty"`
}

// Secret says where a secret is stored: in Secrets Manager or in SSM Parameter Store, by name or ARN.
type Secret struct {
	SecretsManager string `json:"secrets_manager,omitempty"`
	SSM            string `json:"ssm,omitempty"`
	// Key picks one member of a secret that is a JSON object.
	Key string `json:"key,omitempty"`
}
