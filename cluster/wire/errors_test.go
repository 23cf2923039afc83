package wire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/tlstest"
)

func handshake(t *testing.T, server, client *tls.Config) error {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn) // until the client hangs up
			_ = conn.Close()
		}
	}()
	_, err = tls.Dial("tcp", listener.Addr().String(), client)
	return err
}

func TestErrorsNameNoHost(t *testing.T) {
	server := tlstest.New(t).Config
	tomorrow := func() time.Time { return time.Now().AddDate(0, 0, 1) }
	for want, err := range map[string]error{
		"does not name the host": handshake(t, server, &tls.Config{RootCAs: server.RootCAs, ServerName: "127.0.0.2"}),
		"--advertise":            handshake(t, server, &tls.Config{RootCAs: server.RootCAs, ServerName: "db.example"}),
		"unknown authority":      handshake(t, server, &tls.Config{RootCAs: x509.NewCertPool()}),
		"has expired":            handshake(t, server, &tls.Config{RootCAs: server.RootCAs, Time: tomorrow}),
		"is not known":           &net.OpError{Op: "dial", Err: &net.DNSError{Name: "db.example", Server: "127.0.0.53:53", IsNotFound: true}},
		"not be looked up":       &net.DNSError{Err: "read udp 127.0.0.1:1->127.0.0.53:53: i/o timeout"},
	} {
		got := withoutAddresses(err).Error()
		if !strings.Contains(got, want) || strings.Contains(got, "127.") || strings.Contains(got, "example") {
			t.Errorf("%v became %q, want %q", err, got, want)
		}
	}
}

func TestABrokenConnectionNamesNoHost(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	plain, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn := watchedConn{plain, func() {}}
	_ = conn.Close() // so that every use fails
	_, errRead := conn.Read(make([]byte, 1))
	_, errWrite := conn.Write([]byte{0})
	for _, err := range []error{errRead, errWrite} {
		if !errors.Is(err, net.ErrClosed) || strings.Contains(err.Error(), "127.") {
			t.Errorf("got %v", err)
		}
	}
}
