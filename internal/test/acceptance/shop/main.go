// Command shop is the program in the images that `make acceptance` pushes. It answers every request
// with its argument: over HTTPS on port 8443, and over HTTP on 8080.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"
)

func main() {
	crash := flag.Bool("crash", false, "exit with code 3 after five seconds")
	if flag.Parse(); *crash {
		time.AfterFunc(5*time.Second, func() { os.Exit(3) })
	}
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, strings.Join(flag.Args(), " ")) })
	listener, err := net.Listen("tcp", ":8443")
	if err != nil {
		log.Fatal(err)
	}
	// httptest supplies a self-signed certificate, and a load balancer does not verify a target's certificate.
	(&httptest.Server{Listener: listener, Config: &http.Server{Handler: answer}}).StartTLS()
	log.Fatal(http.ListenAndServe(":8080", answer))
}
