package sandbox

import (
	"fmt"
	"net/http"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

// Shop is a small web application. It answers /healthz with ok, and every other path with its version.
func Shop(version string) cloud.Program { return shop(version, false) }

// BrokenShop is a Shop that looks healthy while /checkout fails, so that only a smoke test can tell.
func BrokenShop(version string) cloud.Program { return shop(version, true) }

func shop(version string, broken bool) cloud.Program {
	return cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/healthz":
			fmt.Fprintln(w, "ok")
		case r.URL.Path == "/checkout" && broken:
			http.Error(w, version+": no such table: carts", http.StatusInternalServerError)
		default:
			fmt.Fprintln(w, version)
		}
	})}
}
