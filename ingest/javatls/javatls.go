// Package javatls turns the ssl.* properties of Kafka's Java client into a TLS config, so that the
// JKS, PKCS12 and PEM stores of an existing deployment work as they are.
package javatls

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Config reads the stores that the properties name. Without a trust store, the system's roots apply.
// A store's format is told from its bytes, so ssl.truststore.type and ssl.keystore.type are not needed.
func Config(properties map[string]string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	trust, err := load(properties, "ssl.truststore", "certificates")
	if err != nil {
		return nil, err
	}
	if trust != nil {
		if config.RootCAs, err = trust.roots(); err != nil {
			return nil, fmt.Errorf("ssl.truststore: %w", err)
		}
	}
	keys, err := load(properties, "ssl.keystore", "key", "certificate.chain")
	if err != nil {
		return nil, err
	}
	if keys != nil {
		identity, err := keys.identity(properties["ssl.key.password"])
		if err != nil {
			return nil, fmt.Errorf("ssl.keystore: %w", err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	if algorithm, set := properties["ssl.endpoint.identification.algorithm"]; set && algorithm == "" {
		acceptAnyHostName(config)
	}
	return config, nil
}

// load returns the store at prefix.location, or the PEM text in the inline properties, or nil.
func load(properties map[string]string, prefix string, inline ...string) (*store, error) {
	s := &store{password: properties[prefix+".password"]}
	for _, name := range inline {
		if text := properties[prefix+"."+name]; text != "" {
			s.data = append(s.data, text+"\n"...)
		}
	}
	if s.data != nil {
		return s, nil
	}
	path := properties[prefix+".location"]
	if path == "" {
		return nil, nil
	}
	const maxSize = 16 << 20
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxSize) {
		err = fmt.Errorf("%s is not a file of at most 16 MiB", path)
	}
	if err == nil {
		s.data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s.location: %w", prefix, err)
	}
	return s, nil
}

// acceptAnyHostName still requires a trusted chain. Go can only skip both checks, so this puts one back.
func acceptAnyHostName(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if len(state.PeerCertificates) == 0 {
			return errors.New("the server sent no certificate")
		}
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: poolOf(state.PeerCertificates[1:])}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}
