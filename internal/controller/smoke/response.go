package smoke

import (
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
	// size is that of the whole body.
	size int
	took time.Duration

	parsed      bool
	document    node
	jsonProblem string
}

func (r *response) excerpt() *remark {
	shown := quoting("the body ", r.body)
	shown.size = max(r.size, len(r.body))
	return shown
}

// searched is the excerpt of a body in which a search failed.
func (r *response) searched() *remark {
	if r.partial {
		return new(r.excerpt().after("no match in the first 1 MB of "))
	}
	return r.excerpt()
}

func (r *response) showNode(n node) *remark {
	shown := citing("the value ", []byte(n.text()), excerptLimit)
	_, shown.quoted = n.value.(string)
	return shown
}
