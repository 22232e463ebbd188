package smoke

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/theory/jsonpath"
)

const (
	// smallBody is how much every task may hold at once. More needs one of a few large buffers.
	smallBody    = 32 << 10
	largeBuffers = 4
	// searchLimit is how much of a body is searched.
	searchLimit = 1 << 20
	// bodyLimit is where a body, unpacked, counts as endless.
	bodyLimit = 8 << 20
)

// response is what a task or a function answered.
type response struct {
	// summary starts what a report says came: "status 200".
	summary string
	header  http.Header
	body    []byte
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
		return new(r.excerpt().after("none in the first 1 MB of "))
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

func (r *response) selectJSON(path *jsonpath.Path) (nodes []node, instead *remark) {
	if r.partial {
		return nil, &remark{words: "a body of over 1 MB, too much to read as JSON"}
	}
	if !r.parsed {
		r.document, r.jsonProblem = parseJSON(r.body)
		r.parsed = true
	}
	if r.jsonProblem != "" {
		return nil, new(r.excerpt().after(r.jsonProblem + " in "))
	}
	for _, value := range path.Select(r.document.value) {
		nodes = append(nodes, node{value})
	}
	return nodes, nil
}

// buffers lends the large buffers. Each is nil until first needed.
type buffers chan []byte

func newBuffers() buffers {
	b := make(buffers, largeBuffers)
	for range largeBuffers {
		b <- nil
	}
	return b
}

var errEndless = fmt.Errorf("a body of over %d MB", bodyLimit>>20)

// read reads a body to its end and keeps its start: a small part, unless it will be searched. The caller calls release
// when done with r, even after an error. waited is the time that was ours, not the task's.
func (b buffers) read(ctx context.Context, from *http.Response, r *response, search bool) (release func(), waited time.Duration, err error) {
	release = func() {}
	// Packed bytes are counted too, as endless gzip can unpack to nothing.
	packed := &io.LimitedReader{R: from.Body, N: bodyLimit + 1}
	defer func() {
		if packed.N == 0 {
			err = errEndless
		}
	}()
	var body io.Reader = packed
	switch encoding := strings.ToLower(from.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		if body, err = gzip.NewReader(packed); errors.Is(err, io.EOF) {
			return release, 0, nil
		} else if err != nil {
			return release, 0, err
		}
	default:
		if search {
			return release, 0, fmt.Errorf("a body in the encoding %s, where only gzip can be read", encoding)
		}
	}

	if r.body, err = io.ReadAll(io.LimitReader(body, smallBody)); err != nil || len(r.body) < smallBody {
		return release, 0, err
	}
	if search {
		began := time.Now()
		var large []byte
		select {
		case large = <-b:
		case <-ctx.Done():
			return release, 0, ctx.Err()
		}
		if waited = time.Since(began); large == nil {
			// The spare room keeps ReadFrom from growing it.
			large = make([]byte, 0, searchLimit+bytes.MinRead)
		}
		release = func() { b <- large }
		kept := bytes.NewBuffer(append(large, r.body...))
		_, err = kept.ReadFrom(io.LimitReader(body, searchLimit-smallBody))
		if r.body = kept.Bytes(); err != nil {
			return release, waited, err
		}
	}
	room := int64(bodyLimit - len(r.body))
	rest, err := io.Copy(io.Discard, io.LimitReader(body, room+1))
	if r.partial = rest > 0; rest > room {
		err = errEndless
	}
	return release, waited, err
}
