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
	// smallBody is how much of a body each request may hold in memory.
	smallBody = 32 << 10
	// searchLimit is how much of a body is searched.
	searchLimit = 1 << 20
	// bodyLimit is the largest body that is accepted, after decompression.
	bodyLimit = 8 << 20
)

var (
	errBodyTooLarge = fmt.Errorf("a body of over %d MB", bodyLimit>>20)
	errSpool        = errors.New("a fault of cutover's own, which could not keep the body")
)

// read reads a body to its end and keeps its start: smallBody bytes, or searchLimit bytes if it will be searched. It never
// waits for another task's response, so the time that it takes is this task's latency. The caller must call discard, even after
// an error.
func (r *response) read(from *http.Response, search bool) (err error) {
	// Compressed bytes are counted too, because an endless gzip stream can decompress to nothing.
	compressed := &io.LimitedReader{R: from.Body, N: bodyLimit + 1}
	defer func() {
		if compressed.N == 0 {
			err = errBodyTooLarge
		}
	}()
	var body io.Reader = compressed
	switch encoding := strings.ToLower(from.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		if body, err = gzip.NewReader(compressed); errors.Is(err, io.EOF) {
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
		return errBodyTooLarge
	}
	return err
}

// load brings the spooled part of the body into memory.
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

// spool keeps bytes in a temporary file. A shared pool of buffers would also bound memory, but a slow task would then delay the
// others, and their latency could not be measured.
type spool struct {
	file *os.File
	// named is set if the file could not be removed while open, as on Windows.
	named bool
	// overflow holds what can't be written to the file, so that a full or read-only disk fails no check.
	overflow bytes.Buffer
	size     int
}

func newSpool() *spool {
	file, err := os.CreateTemp("", "cutover-body-")
	if err != nil {
		return &spool{}
	}
	// The file is removed at once: a body may hold credentials, which must not stay on disk if the process is killed.
	return &spool{file: file, named: os.Remove(file.Name()) != nil}
}

func (s *spool) Write(p []byte) (int, error) {
	written := 0
	if s.file != nil && s.overflow.Len() == 0 {
		written, _ = s.file.Write(p) // What is not written goes to overflow.
	}
	s.overflow.Write(p[written:])
	s.size += len(p)
	return len(p), nil
}

// copyTo copies the spool's content into p, whose length must be the spool's size.
func (s *spool) copyTo(p []byte) (err error) {
	inFile := s.size - s.overflow.Len()
	if copy(p[inFile:], s.overflow.Bytes()); inFile > 0 {
		_, err = s.file.ReadAt(p[:inFile], 0)
	}
	return err
}
