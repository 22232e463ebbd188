package smoke

import (
	"bytes"
	"net/http"
	"time"
)

// response is what a task or a function answered.
type response struct {
	// summary starts what a report says came: "status 200".
	summary string
	header  http.Header
	body    []byte
	// spool holds the whole of a large body until its turn to be judged, and body only its start.
	spool *spool
	// partial is set where body is only the start.
	partial bool
	// private is set where the body may hold a credential that no capture has recognised.
	private bool
	took    time.Duration

	parsed      bool
	document    node
	jsonProblem string
}

func (r *response) contains(text string) bool { return bytes.Contains(r.body, []byte(text)) }

func (r *response) excerpt() *remark {
	if r.private {
		return &remark{words: "a body that is not shown, as the check captures from this response"}
	}
	return quoting("the body ", r.body)
}

// searched is the excerpt of a body in which a search failed.
func (r *response) searched() *remark {
	if r.partial {
		return new(r.excerpt().after("no match in the first 1 MB of "))
	}
	return r.excerpt()
}

func (r *response) showNode(n node) *remark {
	if _, isText := n.value.(string); isText {
		shown := citing("the value ", []byte(n.text()), excerptLimit)
		shown.quoted = true
		return shown
	}
	if r.private && !n.scalar() && n.value != nil {
		return &remark{words: "another value"}
	}
	return citing("the value ", []byte(n.text()), excerptLimit)
}
