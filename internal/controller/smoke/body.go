package smoke

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

const (
	// smallBody is how much every task may hold in memory at once.
	smallBody = 32 << 10
	// searchLimit is how much of a body is searched.
	searchLimit = 1 << 20
	// bodyLimit is where a body, unpacked, counts as endless.
	bodyLimit = 8 << 20
)

var (
	errEndless = fmt.Errorf("a body of over %d MB", bodyLimit>>20)
	errSpool   = errors.New("a fault of cutover's own, which could not keep the body")
)

// read reads a body to its end and keeps its start: a small part, unless it will be searched. It never waits for
// another task, so the time that it takes is this task's. The caller calls discard, even after an error.
func (r *response) read(from *http.Response, search bool) (err error) {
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
			return nil
		} else if err != nil {
			return err
		}
	default:
		if search {
			return fmt.Errorf("a body in the encoding %s, where only gzip can be read", encoding)
		}
	}

	if r.body, err = io.ReadAll(io.LimitReader(body, smallBody)); err != nil || len(r.body) < smallBody {
		return err
	}
	kept := int64(smallBody)
	if search {
		r.spool = newSpool()
		more, err := io.CopyBuffer(r.spool, io.LimitReader(body, searchLimit-smallBody), make([]byte, smallBody/2))
		if err != nil {
			return err
		}
		kept += more
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(body, bodyLimit-kept+1))
	r.partial, r.size = rest > 0, int(kept+rest)
	if kept+rest > bodyLimit {
		return errEndless
	}
	return err
}

// load brings all that read kept into memory.
func (r *response) load() error {
	if r.spool == nil {
		return nil
	}
	whole := make([]byte, len(r.body)+r.spool.size)
	if err := r.spool.copyTo(whole[copy(whole, r.body):]); err != nil {
		return fmt.Errorf("%w: %w", errSpool, err)
	}
	r.body = whole
	return nil
}

func (r *response) discard() {
	if r.spool != nil && r.spool.file != nil {
		_ = r.spool.file.Close()
		if r.spool.named {
			_ = os.Remove(r.spool.file.Name())
		}
	}
}

// spool keeps bytes in a temporary file. Sharing a few buffers would also bound memory, but a slow task would then
// hold up the others, and nobody could say whose time a wait had been.
type spool struct {
	file *os.File
	// named is set where an open file cannot be removed, as on Windows.
	named bool
	// overflow takes what the file cannot, so that a full or read-only disk fails no task.
	overflow bytes.Buffer
	size     int
}

func newSpool() *spool {
	file, err := os.CreateTemp("", "cutover-body-")
	if err != nil {
		return &spool{}
	}
	// A body may hold credentials, which must not outlive a process that is killed.
	return &spool{file: file, named: os.Remove(file.Name()) != nil}
}

func (s *spool) Write(p []byte) (int, error) {
	written := 0
	if s.file != nil && s.overflow.Len() == 0 {
		written, _ = s.file.Write(p) // the rest overflows
	}
	s.overflow.Write(p[written:])
	s.size += len(p)
	return len(p), nil
}

// copyTo fills a slice of the spool's size.
func (s *spool) copyTo(p []byte) (err error) {
	filed := s.size - s.overflow.Len()
	if copy(p[filed:], s.overflow.Bytes()); filed > 0 {
		_, err = s.file.ReadAt(p[:filed], 0)
	}
	return err
}
