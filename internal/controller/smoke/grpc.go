package smoke

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/domain/reachability"
)

// A gRPC message follows a byte that says whether it is compressed, and four that give its length.
const framePrefix = 5

// grpcBody returns the call's only message: a HealthCheckRequest, whose first field names the service. Without a name the
// message is empty, which is also what a load balancer sends to any method.
func grpcBody(c *check) string {
	var message []byte
	if name := *cmp.Or(c.GRPC, new("")); name != "" {
		message = append(binary.AppendUvarint([]byte{1<<3 | 2}, uint64(len(name))), name...)
	}
	return string(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...))
}

func (c *check) grpcExpectation() string {
	if c.Health && c.Path != reachability.GRPCHealthPath {
		return "gRPC status " + c.GRPCCodes
	} else if c.Health {
		return "gRPC status " + c.GRPCCodes + ", and no health status but SERVING"
	}
	return "the health status SERVING"
}

var (
	grpcCodes = []string{
		"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED",
		"FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
	}
	healthStatuses = []string{"UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN"}
)

const (
	grpcUnavailable = 14
	serving         = 1
)

// grpcMismatch describes what is wrong with a gRPC response whose body has been read, or returns nil.
func grpcMismatch(c *check, resp *http.Response, body []byte) *message {
	// A server that sends no message puts the status in the headers.
	field := func(name string) string { return cmp.Or(resp.Trailer.Get(name), resp.Header.Get(name)) }
	code, err := strconv.ParseUint(field("Grpc-Status"), 10, 8)
	if resp.StatusCode != http.StatusOK || err != nil {
		return &message{prefix: fmt.Sprintf("HTTP status %d, and no gRPC status", resp.StatusCode)}
	}
	words := fmt.Sprintf("gRPC status %d", code)
	if int(code) < len(grpcCodes) {
		words += " (" + grpcCodes[code] + ")"
	}
	// A load balancer returns UNAVAILABLE itself when no task answers.
	if !inRanges(cmp.Or(c.GRPCCodes, "0"), int(code)) || c.Test != nil && code == grpcUnavailable {
		if text := field("Grpc-Message"); text != "" {
			return withQuotedExcerpt(words+" with the message ", []byte(text))
		}
		return &message{prefix: words}
	}
	if code != 0 || c.Path != reachability.GRPCHealthPath {
		return nil
	}
	// A HealthCheckResponse has the status as its first field, and omits the field if it is zero.
	status := 0
	if len(body) >= framePrefix+2 && body[0] == 0 && body[framePrefix] == 1<<3 {
		status = int(body[framePrefix+1])
	}
	switch {
	case status == serving:
		return nil
	case status < len(healthStatuses):
		return &message{prefix: "the health status " + healthStatuses[status]}
	}
	return &message{prefix: fmt.Sprintf("the health status %d", status)}
}

// inRanges reports whether a code is in a target group's matcher, such as 0,12 or 0-99.
func inRanges(matcher string, code int) bool {
	for part := range strings.SplitSeq(matcher, ",") {
		from, to, _ := strings.Cut(part, "-")
		low, lowErr := strconv.Atoi(from)
		high, highErr := strconv.Atoi(cmp.Or(to, from))
		if lowErr == nil && highErr == nil && low <= code && code <= high {
			return true
		}
	}
	return false
}
