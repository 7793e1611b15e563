package valkeytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Authority issues certificates through an intermediate, as most do.
type Authority struct {
	File string // the root certificate, for SSL_CERT_FILE

	t            testing.TB
	intermediate signer
}

type signer struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority returns an authority that nothing trusts yet.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	a := &Authority{t: t}
	named := func(name string) *x509.Certificate {
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true}
	}
	root := a.sign(named("root"), nil)
	a.File = a.save(&pem.Block{Type: "CERTIFICATE", Bytes: root.certificate.Raw})
	a.intermediate = a.sign(named("intermediate"), &root)
	return a
}

// Issue writes a certificate for one host, with its chain and key, and gives the file's path.
func (a *Authority) Issue(host string) string {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "node"}, DNSNames: []string{host}}
	if ip := net.ParseIP(host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	node := a.sign(template, &a.intermediate)
	key, err := x509.MarshalPKCS8PrivateKey(node.key)
	a.must(err)
	return a.save(&pem.Block{Type: "CERTIFICATE", Bytes: node.certificate.Raw},
		&pem.Block{Type: "CERTIFICATE", Bytes: a.intermediate.certificate.Raw}, &pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

// sign makes a self-signed certificate if there is no issuer.
func (a *Authority) sign(template *x509.Certificate, issuer *signer) signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	a.must(err)
	if issuer == nil {
		issuer = &signer{template, key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	a.must(err)
	certificate, err := x509.ParseCertificate(der)
	a.must(err)
	return signer{certificate, key}
}

func (a *Authority) save(blocks ...*pem.Block) string {
	var text []byte
	for _, block := range blocks {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	path := filepath.Join(a.t.TempDir(), "certificate.pem")
	a.must(os.WriteFile(path, text, 0o600))
	return path
}

func (a *Authority) must(err error) {
	if err != nil {
		a.t.Fatal(err)
	}
}

// Present has a server show the certificate in a file to new connections.
func (s *Server) Present(certificate string) {
	s.t.Helper()
	s.Do("CONFIG", "SET", "tls-cert-file", certificate, "tls-key-file", certificate)
}

// ServeTLS opens a port for TLS beside the plain one, and returns it.
func (s *Server) ServeTLS(certificate string) (port string) {
	s.t.Helper()
	port = FreePort(s.t)
	s.Present(certificate)
	s.Do("CONFIG", "SET", "tls-auth-clients", "no", "tls-port", port)
	return port
}

// StartTLSSentinel runs a sentinel that watches a primary's TLS port under the name "feedfit", and returns its own.
func StartTLSSentinel(t testing.TB, authority *Authority, certificate, primaryPort string) (port string) {
	t.Helper()
	s, port := &Server{t: t, Port: FreePort(t)}, FreePort(t)
	path := filepath.Join(t.TempDir(), "sentinel.conf")
	authority.must(os.WriteFile(path, fmt.Appendf(nil, "sentinel monitor feedfit 127.0.0.1 %s 1\n", primaryPort), 0o600))
	s.args = slices.Concat(
		[]string{path, "--sentinel", "--port", s.Port, "--tls-port", port, "--tls-ca-cert-file", authority.File},
		[]string{"--tls-cert-file", certificate, "--tls-key-file", certificate},
		strings.Fields("--bind 127.0.0.1 --tls-replication yes --tls-auth-clients no"))
	s.run()
	t.Cleanup(s.Stop)
	return port
}
