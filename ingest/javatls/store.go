package javatls

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// A store is the bytes of a key or trust store.
type store struct {
	data     []byte
	password string
}

func (s *store) roots() (*x509.CertPool, error) {
	blocks, err := s.blocks(false, "")
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(blocks) {
		return nil, errors.New("it holds no certificate")
	}
	return pool, nil
}

func (s *store) identity(keyPassword string) (tls.Certificate, error) {
	blocks, err := s.blocks(true, cmp.Or(keyPassword, s.password))
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(blocks, blocks)
}

// blocks converts the store to plain PEM: either its certificates, or its key and that key's chain.
func (s *store) blocks(withKey bool, keyPassword string) ([]byte, error) {
	switch {
	case bytes.HasPrefix(s.data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return s.fromJKS(withKey, keyPassword)
	case bytes.Contains(s.data, []byte("-----BEGIN ")):
		return s.fromPEM(withKey, keyPassword)
	default:
		return s.fromPKCS12(withKey)
	}
}

func appendBlock(blocks []byte, kind string, der []byte) []byte {
	return append(blocks, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
}

func (s *store) fromJKS(withKey bool, keyPassword string) (blocks []byte, err error) {
	entries := keystore.New(keystore.WithOrderedAliases())
	if err := s.loadJKS(entries, withKey); err != nil {
		return nil, fmt.Errorf("wrong password, or a damaged JKS file: %w", err)
	}
	for _, alias := range entries.Aliases() {
		if withKey && entries.IsPrivateKeyEntry(alias) {
			entry, err := entries.GetPrivateKeyEntry(alias, []byte(keyPassword))
			if err != nil {
				return nil, fmt.Errorf("ssl.key.password does not open the key: %w", err)
			}
			for _, certificate := range entry.CertificateChain {
				blocks = appendBlock(blocks, "CERTIFICATE", certificate.Content)
			}
			return appendBlock(blocks, "PRIVATE KEY", entry.PrivateKey), nil
		}
		if entry, err := entries.GetTrustedCertificateEntry(alias); err == nil && !withKey {
			blocks = appendBlock(blocks, "CERTIFICATE", entry.Certificate.Content)
		}
	}
	return blocks, nil
}

// loadJKS follows Java, which opens a trust store without a password and then skips its checksum.
func (s *store) loadJKS(entries keystore.KeyStore, withKey bool) error {
	err := entries.Load(bytes.NewReader(s.data), []byte(s.password))
	if err != nil && !withKey && s.password == "" && strings.Contains(err.Error(), "invalid digest") {
		return nil
	}
	return err
}

func (s *store) fromPKCS12(withKey bool) (blocks []byte, err error) {
	var certificates []*x509.Certificate
	if !withKey {
		certificates, err = pkcs12.DecodeTrustStore(s.data, s.password)
	}
	if withKey || err != nil { // one file often serves as both stores
		key, leaf, chain, chainErr := pkcs12.DecodeChain(s.data, s.password)
		if chainErr != nil {
			return nil, fmt.Errorf("it is not JKS or PEM, and as PKCS12: %w", cmp.Or(err, chainErr))
		}
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			return nil, err
		}
		blocks, certificates = appendBlock(nil, "PRIVATE KEY", der), append([]*x509.Certificate{leaf}, chain...)
	}
	for _, certificate := range certificates {
		blocks = appendBlock(blocks, "CERTIFICATE", certificate.Raw)
	}
	return blocks, nil
}

// Kafka takes PEM text that has been folded onto one line, which package pem does not.
var pemBlock = regexp.MustCompile(`-----BEGIN ([A-Z ]+)-----([A-Za-z0-9+/=\s]*)-----END`)

func (s *store) fromPEM(withKey bool, keyPassword string) (blocks []byte, err error) {
	for _, match := range pemBlock.FindAllStringSubmatch(string(s.data), -1) {
		kind := match[1]
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[2]), ""))
		if err != nil {
			return nil, fmt.Errorf("its %s block: %w", kind, err)
		}
		if withKey && kind == "ENCRYPTED PRIVATE KEY" {
			key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(keyPassword))
			if err != nil {
				return nil, fmt.Errorf("ssl.key.password does not open the key: %w", err)
			}
			kind = "PRIVATE KEY"
			if der, err = x509.MarshalPKCS8PrivateKey(key); err != nil {
				return nil, err
			}
		}
		blocks = appendBlock(blocks, kind, der)
	}
	return blocks, nil
}
