package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/reload"
)

// certificates are the TLS files of a node, for its listeners and for its link to ZooKeeper.
type certificates struct {
	own, zooKeeper tlsFiles
	zooKeeperTLS   bool
}

// tlsFiles are a key pair and some authorities, as they were last read. Either may be absent.
type tlsFiles struct {
	certFile, keyFile, authorityFile string

	pair        atomic.Pointer[tls.Certificate]
	authorities atomic.Pointer[x509.CertPool]
}

func (c *certificates) declare(flags *pflag.FlagSet) {
	flags.StringVar(&c.own.certFile, "tls-cert", "", "PEM certificate chain; turns TLS on")
	flags.StringVar(&c.own.keyFile, "tls-key", "", "PEM key of the certificate")
	flags.StringVar(&c.own.authorityFile, "tls-ca", "", "PEM file of the authority that signed the other nodes' certificates")
	flags.BoolVar(&c.zooKeeperTLS, "zookeeper-tls", false, "speak TLS to ZooKeeper; each of the next three flags implies it")
	flags.StringVar(&c.zooKeeper.authorityFile, "zookeeper-tls-ca", "", "PEM file of the authority that signed ZooKeeper's certificates")
	flags.StringVar(&c.zooKeeper.certFile, "zookeeper-tls-cert", "", "PEM certificate chain to show to ZooKeeper")
	flags.StringVar(&c.zooKeeper.keyFile, "zookeeper-tls-key", "", "PEM key of that certificate")
}

// open completes the options, and returns the files that are to be reloaded.
func (c *certificates) open(node *cluster.Options, api *httpapi.Options) (files []*reload.Files, err error) {
	if c.own.hasPair() {
		if files, err = c.own.open("--tls", node.Logger); err != nil {
			return nil, err
		}
		api.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.own.pair.Load(), nil }}
		node.TLS, node.Authorities = &tls.Config{}, c.own.authorities.Load
	}
	if !c.zooKeeperTLS && !c.zooKeeper.hasPair() && c.zooKeeper.authorityFile == "" {
		return files, nil
	}
	if node.ZooKeeper == "" {
		return nil, errors.New("--zookeeper-tls needs --zookeeper")
	}
	more, err := c.zooKeeper.open("--zookeeper-tls", node.Logger)
	node.ZooKeeperTLS = c.zooKeeper.clientConfig
	return append(files, more...), err
}

func (t *tlsFiles) hasPair() bool { return t.certFile != "" || t.keyFile != "" }

// open reads the files of the flags that start with prefix.
func (t *tlsFiles) open(prefix string, log *slog.Logger) (files []*reload.Files, err error) {
	if t.hasPair() {
		pair, err := reload.Open("certificate", log, t.applyPair, t.certFile, t.keyFile)
		if err != nil {
			return nil, fmt.Errorf("%s-cert and %s-key: %w", prefix, prefix, err)
		}
		files = append(files, pair)
	}
	if t.authorityFile != "" {
		authorities, err := reload.Open("authorities", log, t.applyAuthorities, t.authorityFile)
		if err != nil {
			return nil, fmt.Errorf("%s-ca: %w", prefix, err)
		}
		files = append(files, authorities)
	}
	return files, nil
}

func (t *tlsFiles) applyPair(contents [][]byte) error {
	pair, err := tls.X509KeyPair(contents[0], contents[1])
	if err == nil {
		t.pair.Store(&pair)
	}
	return err
}

func (t *tlsFiles) applyAuthorities(contents [][]byte) error {
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(contents[0]) {
		return fmt.Errorf("%s holds no PEM certificate", t.authorityFile)
	}
	t.authorities.Store(authorities)
	return nil
}

func (t *tlsFiles) clientConfig() *tls.Config {
	config := &tls.Config{RootCAs: t.authorities.Load()}
	if pair := t.pair.Load(); pair != nil {
		config.Certificates = []tls.Certificate{*pair}
	}
	return config
}
