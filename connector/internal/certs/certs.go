// Package certs loads the PEM files that a connector's options name for TLS.
//
// A Set is immutable. Each use reads its files anew, so a renewed certificate needs no new definition.
package certs

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"

	"github.com/flowsql/flowsql/connector"
)

// File is an option and the path that it gives, which is "" if it was left out.
type File struct{ Option, Path string }

// Set is the authorities to trust, and the client's own certificate and key.
type Set struct {
	Files         connector.Files
	CA, Cert, Key File
}

// Apply adds the files to a configuration. If there are authorities, it trusts only those and the given roots, to which it adds them.
func (s Set) Apply(config *tls.Config, roots *x509.CertPool) error {
	if s.CA.Path != "" {
		authorities, err := connector.ReadFile(s.Files, s.CA.Path)
		if err != nil {
			return err
		}
		if !roots.AppendCertsFromPEM(authorities) {
			return connector.Errorf(connector.BadOption, "%s names a file without a certificate", s.CA.Option).WithHint("The file must be in PEM format.")
		}
		config.RootCAs = roots
	}
	if s.Cert.Path == "" {
		return nil
	}
	cert, certErr := connector.ReadFile(s.Files, s.Cert.Path)
	key, keyErr := connector.ReadFile(s.Files, s.Key.Path)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return connector.Errorf(connector.BadOption, "%s and %s are not a certificate and its key: %v", s.Cert.Option, s.Key.Option, err).
			WithHint("Both must be in PEM format, and the key not encrypted.")
	}
	config.Certificates = []tls.Certificate{pair}
	return nil
}
