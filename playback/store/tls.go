package store

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
)

// nodeTLS adapts the URL's TLS settings to one node. The node's certificate must be for the host that is dialled or,
// since nodes that announce addresses often share one certificate, for the URL's host.
func nodeTLS(fromURL *tls.Config, addr string) *tls.Config {
	host, _, err := net.SplitHostPort(addr)
	if err != nil || host == fromURL.ServerName {
		return fromURL
	}
	config := fromURL.Clone()
	if net.ParseIP(host) == nil { // An address cannot be sent as a server's name.
		config.ServerName = host
	}
	if fromURL.InsecureSkipVerify {
		return config
	}
	config.InsecureSkipVerify = true // The standard check takes one name, so VerifyConnection makes it instead.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		options := x509.VerifyOptions{DNSName: host, Roots: fromURL.RootCAs, Intermediates: x509.NewCertPool()}
		for _, issuer := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(issuer)
		}
		if leaf.VerifyHostname(fromURL.ServerName) == nil {
			options.DNSName = fromURL.ServerName
		}
		if _, err := leaf.Verify(options); err != nil {
			refusal := &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			return fmt.Errorf("node %s: %w", addr, refusal)
		}
		return nil
	}
	return config
}
