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

// Check is one request or connection to a new task, or one call of a Lambda function, and what must come back.
// Its texts may hold variables such as ${image.tag}.
type Check struct {
	// Name stands for the check in reports.
	Name string `json:"name,omitempty"`
	// When is empty for BeforeShift.
	When When `json:"when,omitempty"`

	// Lambda is a function's name or ARN. It is called in place of a request.
	Lambda string `json:"lambda,omitempty"`

	// GRPC is the service to ask the standard gRPC health service about. Empty, it is the whole server.
	GRPC *string `json:"grpc,omitempty" text:"verbatim"`
	// TCP is a port that must accept a connection.
	TCP int `json:"tcp,omitempty"`
	// Port is where a request goes, if not to the port that gets the traffic.
	Port int `json:"port,omitempty"`

	// Method is empty for GET.
	Method          string            `json:"method,omitempty"`
	Path            string            `json:"path,omitempty"`
	Host            string            `json:"host,omitempty"`
	Headers         map[string]string `json:"headers,omitempty"`
	Body            string            `json:"body,omitempty" text:"verbatim"`
	FollowRedirects bool              `json:"follow_redirects,omitempty"`

	// Status is empty where any 2xx will do.
	Status Statuses `json:"status,omitempty"`
	// HeadersContain maps a response header to text that it must hold.
	HeadersContain map[string]string `json:"headers_contain,omitempty"`
	BodyContains   string            `json:"body_contains,omitempty" text:"verbatim"`
	// BodyMatches is a regular expression in Go's syntax.
	BodyMatches string      `json:"body_matches,omitempty" text:"verbatim"`
	JSON        []JSONCheck `json:"json,omitempty"`
	MaxLatency  Latency     `json:"max_latency,omitempty"`

	// Capture names values of the response, which later checks use as ${capture.NAME}.
	Capture map[string]Capture `json:"capture,omitempty"`
}

// ChecksOn returns the service's checks for BeforeShift or AfterShift.
func (s Service) ChecksOn(side When) []Check {
	return slices.DeleteFunc(slices.Clone(s.Checks), func(c Check) bool {
		return c.When != BeforeAndAfter && cmp.Or(c.When, BeforeShift) != side
	})
}

// SentVariables lists the variables in the check's request, in order.
func (c Check) SentVariables() []vars.Ref {
	return variablesIn(slices.AppendSeq([]string{c.Path, c.Host, c.Body}, maps.Values(c.Headers)))
}

// Variables lists the variables in the check's request and in what it expects, in order.
func (c Check) Variables() []vars.Ref {
	texts := slices.AppendSeq([]string{c.BodyContains, c.BodyMatches}, maps.Values(c.HeadersContain))
	for _, j := range c.JSON {
		texts = append(texts, *cmp.Or(j.Equals, new("")), *cmp.Or(j.NotEquals, new("")), j.Contains, j.Matches, j.AtLeast, j.AtMost)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(variablesIn(texts), c.SentVariables()...))))
}

func variablesIn(texts []string) (all []vars.Ref) {
	for _, text := range texts {
		refs, _ := vars.Refs(text) // Loading the config has refused a text that can't be read.
		all = append(all, refs...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Confidential reports whether a secret or a capture is in the check's request or in its response.
func (c Check) Confidential() bool {
	return len(c.Capture) > 0 || slices.ContainsFunc(c.Variables(), vars.Ref.Confidential)
}

// SecretsOn names, in order, the secrets that the checks on one side of the shift use.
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

// JSONCheck compares what a JSONPath selects. With no comparison, it must only select something.
// Values are kept as written, and read as the kind of what they are compared with.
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
	// Regex gives its first group, or its whole match if it has none.
	Regex string `json:"regex,omitempty" text:"verbatim"`
}

// CheckVia is the way by which checks reach new tasks.
type CheckVia string

// The ways.
const (
	ViaTasks        CheckVia = "tasks"
	ViaTestListener CheckVia = "test_listener"
)

// CheckTLS turns on the verification of certificates. Without it none is verified, as with a load balancer.
type CheckTLS struct {
	// ServerName is sent as SNI and must be in the certificate. Left out, it is the check's host.
	ServerName string `json:"server_name,omitempty"`
	// CA is the certificates to trust, as PEM. Left out, the system's are.
	CA string `json:"ca,omitempty"`
}

// Secret says where a secret is kept: in one of the two, by name or ARN.
type Secret struct {
	SecretsManager string `json:"secrets_manager,omitempty"`
	SSM            string `json:"ssm,omitempty"`
	// Key picks one member of a secret that is a JSON object.
	Key string `json:"key,omitempty"`
}
