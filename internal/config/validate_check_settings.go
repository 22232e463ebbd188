package config

import (
	"crypto/x509"
	"encoding/pem"
	"strings"
	"time"
)

const maxCheckPasses = 100

// validateCheckSettings validates the keys that apply to all of a service's checks.
func (l *loader) validateCheckSettings(s *Service) {
	if l.Has(&s.CheckPasses) && (s.CheckPasses < 1 || s.CheckPasses > maxCheckPasses) {
		l.Rejectf(&s.CheckPasses, "check_passes is %d; write from 1 to %d", s.CheckPasses, maxCheckPasses)
	}
	validateOneOf(l, &s.CheckVia, "check_via", string(ViaTasks), string(ViaTestListener))
	tls := s.CheckTLS
	if tls == nil {
		return
	}
	if l.Has(&tls.ServerName) && !consistsOf(tls.ServerName, letters+digits+"-_.") {
		l.Reportf(&tls.ServerName, "%s is not a server name; write one that the certificate covers, such as api.example.com", quote(tls.ServerName))
	}
	if l.Has(&tls.CA) {
		l.validateCertificates(&tls.CA)
	}
}

// validateCertificates never quotes the text in a message, because it could be a private key that was pasted by mistake.
func (l *loader) validateCertificates(field *string) {
	read := 0
	for block, rest := pem.Decode([]byte(*field)); block != nil; block, rest = pem.Decode(rest) {
		read++
		if block.Type != "CERTIFICATE" {
			l.Reportf(field, "block %d of ca is not a CERTIFICATE; remove it, and keep private keys out of this file", read)
			return
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			l.Reportf(field, "certificate %d of ca cannot be read (%s); paste it again", read, quote(err.Error()))
			return
		}
	}
	// pem.Decode silently skips a damaged block.
	if read == 0 || read != strings.Count(*field, "-----BEGIN") {
		l.Reportf(field, `ca is not whole certificates in PEM; paste them, not a file's name, on the lines below "ca: |"`)
	}
}

// validateChecksCanRun checks that a service's checks agree with its other keys, after the defaults have been merged in.
func (l *loader) validateChecksCanRun(s *Service) {
	l.validateVariablesDefined(s)
	if s.CheckVia == ViaTasks && !l.hasDefaultNetwork && l.Missing(&s.Network) && s.ASG == nil {
		l.Reportf(&s.CheckVia, `check_via is tasks, which can be reached only from their VPC; add "network", or write test_listener`)
	}
	timeoutValid := l.Has(&s.CheckTimeout) && s.CheckTimeout >= minCheckTimeout
	if l.Has(&s.CheckPasses) && timeoutValid && Duration(s.CheckPasses)*Duration(time.Second) > s.CheckTimeout {
		l.Reportf(&s.CheckPasses, "%d passes, a second apart, do not fit in a check_timeout of %s; lower one or raise the other", s.CheckPasses, s.CheckTimeout)
	}
}
