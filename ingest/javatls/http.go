package javatls

import (
	"net/http"
	"time"
)

// HTTPClient returns a client for one request to a service that a stream depends on. Making one each time picks up
// renewed stores. It follows no redirect, which would take credentials to an address that the config does not name.
func HTTPClient(properties map[string]string) (*http.Client, error) {
	config, err := Config(properties)
	if err != nil {
		return nil, err
	}
	return &http.Client{
		Timeout:       10 * time.Second,
		Transport:     &http.Transport{TLSClientConfig: config, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
