// Package tlstest makes certificates for tests.
package tlstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Identity is a self-signed certificate for 127.0.0.1, which is thus its own authority, with its key.
type Identity struct {
	CertFile, KeyFile string
	// Config trusts only this certificate, and shows it too.
	Config *tls.Config
}

// New writes an identity into a new folder.
func New(t testing.TB) Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{{127, 0, 0, 1}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, errCertificate := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, errKey := x509.MarshalPKCS8PrivateKey(key)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	pair, errPair := tls.X509KeyPair(certPEM, keyPEM)

	dir := t.TempDir()
	id := Identity{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), &tls.Config{RootCAs: x509.NewCertPool()}}
	id.Config.Certificates = []tls.Certificate{pair}
	id.Config.RootCAs.AppendCertsFromPEM(certPEM)
	err = errors.Join(errCertificate, errKey, errPair, os.WriteFile(id.CertFile, certPEM, 0o600), os.WriteFile(id.KeyFile, keyPEM, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return id
}
