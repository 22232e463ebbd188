package upstream_test

import (
	"testing"

	"github.com/cutover/cutover/internal/sim/fakeaws/gateway/upstream"
)

func TestOnlyLoopbackURLsAreAccepted(t *testing.T) {
	for url, want := range map[string]bool{
		"http://127.0.0.1:8000": true, "http://localhost:8000/": true, "http://[::1]:8000": true,
		"http://emulator.invalid": false, "http://127.0.0.1.invalid": false, "127.0.0.1:8000": false, "": false,
	} {
		if _, err := upstream.New(url); (err == nil) != want {
			t.Errorf("%q: got %v, want accepted: %v", url, err, want)
		}
	}
}
