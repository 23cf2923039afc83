package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/pflag"
)

// client calls a running server. The commands that need one share its flags.
type client struct {
	url    string
	token  string
	user   string
	caFile string
	flags  connectionFlags

	once     sync.Once
	delegate *http.Client
	err      error
}

// connectionFlags names the flags that gave a client its address and its user, for messages. Those of Gamay's own
// server are left empty.
type connectionFlags struct{ url, user string }

// newClient declares the connection flags. The client is ready once they are parsed.
func newClient(flags *pflag.FlagSet) *client {
	c := &client{}
	flags.StringVar(&c.url, "url", "http://127.0.0.1:9000", "address of the server")
	flags.StringVar(&c.token, "token", "", "bearer token")
	flags.StringVar(&c.user, "user", "", "NAME:PASSWORD for basic auth")
	flags.StringVar(&c.caFile, "tls-ca", "", "PEM file of the authority that signed the server's certificate")
	return c
}

// check finds mistakes in the flags. It takes a bare HOST:PORT for plain HTTP, as curl does.
func (c *client) check() error {
	if !strings.Contains(c.url, "://") {
		c.url = "http://" + c.url
	}
	if parsed, err := url.Parse(c.url); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return fmt.Errorf("--%s must be an address such as http://127.0.0.1:9000", cmp.Or(c.flags.url, "url"))
	}
	c.url = strings.TrimSuffix(c.url, "/")
	if c.user != "" && !strings.Contains(c.user, ":") {
		return fmt.Errorf("--%s must be NAME:PASSWORD", cmp.Or(c.flags.user, "user"))
	}
	return nil
}

// apiError is a reply whose status is not 2xx.
type apiError struct {
	Status  int
	Message string
}

func (e *apiError) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

// callJSON sends request as JSON, unless it is nil, and decodes the answer into reply, unless that is nil.
func (c *client) callJSON(ctx context.Context, method, path string, request, reply any) error {
	var body io.Reader
	if request != nil {
		text, err := json.Marshal(request)
		if err != nil {
			return err
		}
		body = bytes.NewReader(text)
	}
	return c.call(ctx, method, path, "application/json", body, reply)
}

// call streams body to path, which may carry an escaped query string, and decodes the JSON answer into reply,
// unless that is nil. Numbers in untyped values arrive as json.Number. A refusal is an *apiError.
func (c *client) call(ctx context.Context, method, path, contentType string, body io.Reader, reply any) error {
	response, err := c.send(ctx, method, path, contentType, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return refusal(response)
	}
	if reply == nil {
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	if err := decoder.Decode(reply); err != nil {
		return fmt.Errorf("reply of %s %s: %w", method, path, err)
	}
	return nil
}

func (c *client) send(ctx context.Context, method, path, contentType string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	if file, ok := body.(*os.File); ok { // With a length, the kernel sends a file by itself.
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			request.ContentLength = info.Size()
		}
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	} else if name, password, ok := strings.Cut(c.user, ":"); ok {
		request.SetBasicAuth(name, password)
	}
	delegate, err := c.httpClient()
	if err != nil {
		return nil, err
	}
	response, err := delegate.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) && c.flags.url == "" {
		return nil, fmt.Errorf("no answer from %s: %w: start a server with gamay serve, or name one with --url", c.url, syscall.ECONNREFUSED)
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", c.url, err)
	}
	return response, nil
}

func (c *client) httpClient() (*http.Client, error) {
	if c.caFile == "" {
		return http.DefaultClient, nil
	}
	c.once.Do(func() {
		var roots *x509.CertPool
		roots, c.err = readAuthority(c.caFile)
		c.delegate = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	})
	return c.delegate, c.err
}

func readAuthority(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

func refusal(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	var shaped struct{ Error string }
	if json.Unmarshal(text, &shaped) == nil && shaped.Error != "" {
		return &apiError{response.StatusCode, shaped.Error}
	}
	return &apiError{response.StatusCode, strings.TrimSpace(string(text))}
}
