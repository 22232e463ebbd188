package smoke

import (
	"net/http"
	"time"
)

// response is what a task or a function answered.
type response struct {
	// summary starts the report's description of the response, as in "status 200".
	summary string
	header  http.Header
	body    []byte
	// spool holds the rest of a large body until load is called. Until then, body has only the start.
	spool *spool
	// partial is set if the body was longer than the part that was kept.
	partial bool
	// size is the length of the whole body.
	size int
	took time.Duration

	parsed      bool
	document    node
	jsonProblem string
}

func (r *response) excerpt() *message {
	shown := withQuotedExcerpt("the body ", r.body)
	shown.size = max(r.size, len(r.body))
	return shown
}

// noMatch describes a body in which a search found nothing.
func (r *response) noMatch() *message {
	if r.partial {
		return new(r.excerpt().withPrefix("no match in the first 1 MB of "))
	}
	return r.excerpt()
}

func (r *response) showNode(n node) *message {
	shown := withExcerpt("the value ", []byte(n.text()), excerptLimit)
	_, shown.quoted = n.value.(string)
	return shown
}
