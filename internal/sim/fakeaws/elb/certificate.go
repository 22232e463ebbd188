package elb

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// ListenerCA returns the PEM certificate that a client can trust in order to verify every HTTPS or TLS listener. It
// covers 127.0.0.1, example.com and *.example.com. As on AWS, it does not cover a load balancer's own DNS name.
func ListenerCA() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listenerCertificate().Certificate[0]}))
}

// listenerCertificate is self-signed, and is its own CA. Its dates are fixed, because the first caller may be a test
// with a fake clock.
var listenerCertificate = sync.OnceValue(func() tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err) // The system's random number generator does not fail.
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "simulated load balancer"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"example.com", "*.example.com"},
		NotBefore: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err) // The template is constant, so only a bug in it can cause this.
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
})
