// Package apitest lets a test use a node as its users do: over HTTP, and as a process that can be killed.
package apitest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Client calls one node. Methods that return no error fail the test instead, so they belong on its own goroutine.
type Client struct {
	T   testing.TB
	URL string
	// Header goes with every request. Its Host, if any, replaces that of URL.
	Header http.Header
	HTTP   *http.Client
}

var pooled = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 2 * time.Minute}

// With returns a client that also sends a header.
func (c Client) With(name, value string) Client {
	header := http.Header{}
	maps.Copy(header, c.Header)
	header.Set(name, value)
	c.Header = header
	return c
}

// Response is a whole HTTP response.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Send makes a request. Any status is a response, not an error.
func (c Client) Send(method, path, body string) (Response, error) {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	maps.Copy(request.Header, c.Header)
	request.Host = cmp.Or(c.Header.Get("Host"), request.Host)
	response, err := cmp.Or(c.HTTP, pooled).Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(text)}, err
}

// Expect makes a request that must get a given status, and returns the body.
func (c Client) Expect(status int, method, path, body string) string {
	c.T.Helper()
	response, err := c.Send(method, path, body)
	if err != nil {
		c.T.Fatalf("%s %s: %v", method, path, err)
	}
	if response.Status != status {
		c.T.Fatalf("%s %s: status %d, want %d: %.500s", method, path, response.Status, status, response.Body)
	}
	return response.Body
}

// Get returns the body of a successful GET.
func (c Client) Get(path string) string {
	c.T.Helper()
	return c.Expect(http.StatusOK, http.MethodGet, path, "")
}

// Post returns the body of a successful POST.
func (c Client) Post(path, body string) string {
	c.T.Helper()
	return c.Expect(http.StatusOK, http.MethodPost, path, body)
}

// Delete returns the body of a successful DELETE.
func (c Client) Delete(path string) string {
	c.T.Helper()
	return c.Expect(http.StatusOK, http.MethodDelete, path, "")
}

// Decode reads JSON, with untyped numbers as json.Number.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := decode(text, &value); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return value
}

func decode(text string, value any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(value)
}

// CreateTable posts a schema and the configs of its table.
func (c Client) CreateTable(schema string, configs ...string) {
	c.T.Helper()
	c.Post("/schemas", schema)
	for _, config := range configs {
		c.Post("/tables", config)
	}
}

// IngestPath returns the path that loads a file into the offline half of a table. batchConfig is JSON.
func IngestPath(table, batchConfig string) string {
	return "/ingestFromFile?" + url.Values{"tableNameWithType": {table + "_OFFLINE"}, "batchConfigMapStr": {batchConfig}}.Encode()
}

// Upload loads JSON lines into the offline half of a table, as one segment.
func (c Client) Upload(table, lines string) {
	c.T.Helper()
	c.Post(IngestPath(table, `{"inputFormat":"json"}`), lines)
}

// Answer is the reply to a query.
type Answer struct {
	ResultTable struct {
		Rows json.RawMessage
	}
	Exceptions []struct {
		ErrorCode int
		Message   string
	}
	Warnings      []string
	PartialResult bool

	NumServersQueried, NumServersResponded        int
	NumSegmentsQueried, NumSegmentsPrunedByBroker int
}

// Rows returns the rows as compact JSON, such as [["Oslo",42]].
func (a Answer) Rows() string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, a.ResultTable.Rows) // no rows give an empty text
	return compact.String()
}

// Ask runs a query. An answer with exceptions is no error.
func (c Client) Ask(sql string) (answer Answer, err error) {
	request, _ := json.Marshal(map[string]string{"sql": sql})
	response, err := c.Send(http.MethodPost, "/query/sql", string(request))
	if err == nil && response.Status != http.StatusOK {
		err = fmt.Errorf("status %d: %.500s", response.Status, response.Body)
	}
	if err == nil {
		err = decode(response.Body, &answer)
	}
	return answer, err
}

// Query runs a query that must be answered in full.
func (c Client) Query(sql string) Answer {
	c.T.Helper()
	answer, err := c.Ask(sql)
	if err != nil || len(answer.Exceptions) > 0 {
		c.T.Fatalf("%s: error %v, exceptions %v", sql, err, answer.Exceptions)
	}
	return answer
}

// ExpectRows runs a query that must give these rows at once, and returns its answer.
func (c Client) ExpectRows(sql, rows string) Answer {
	c.T.Helper()
	answer := c.Query(sql)
	if answer.Rows() != rows {
		c.T.Fatalf("%s gives %s, want %s", sql, answer.Rows(), rows)
	}
	return answer
}

// AwaitRows repeats a query until it gives these rows, without exceptions.
func (c Client) AwaitRows(sql, rows string) {
	c.T.Helper()
	Eventually(c.T, func() error {
		answer, err := c.Ask(sql)
		if err == nil && (answer.Rows() != rows || len(answer.Exceptions) > 0) {
			err = fmt.Errorf("%s gives %s with exceptions %v, want %s", sql, answer.Rows(), answer.Exceptions, rows)
		}
		return err
	})
}

// AwaitBody repeats a GET until it succeeds with a body that holds a text.
func (c Client) AwaitBody(path, text string) {
	c.T.Helper()
	Eventually(c.T, func() error {
		response, err := c.Send(http.MethodGet, path, "")
		if err == nil && (response.Status != http.StatusOK || !strings.Contains(response.Body, text)) {
			err = fmt.Errorf("GET %s gives %d %.500s, want %q in it", path, response.Status, response.Body, text)
		}
		return err
	})
}

// Eventually repeats check until it returns nil, and fails the test with its last error after a minute.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(pause)
	}
}

// Meanwhile repeats check on another goroutine until the returned function is called, and at least once.
// The first error fails the test.
func Meanwhile(t testing.TB, check func() error) (stop func()) {
	var stopping atomic.Bool
	var checking sync.WaitGroup
	checking.Go(func() {
		for last := false; !last; {
			last = stopping.Load()
			if err := check(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	return func() {
		stopping.Store(true)
		checking.Wait()
	}
}
