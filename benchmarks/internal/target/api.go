package target

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/answer"
)

// API is a server that speaks Pinot's HTTP API.
type API struct {
	name               string
	controller, broker *url.URL
	authorization      string
	client             *http.Client
}

// NewAPI takes ADDRESS, or CONTROLLER,BROKER. Each is HOST:PORT or a URL. authorization, if set, is that header's value.
func NewAPI(addresses, authorization string) (*API, error) {
	var urls []*url.URL
	for address := range strings.SplitSeq(addresses, ",") {
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		parsed, err := url.Parse(strings.TrimSuffix(address, "/"))
		if err != nil || parsed.Hostname() == "" || parsed.User != nil || len(urls) == 2 ||
			(parsed.Scheme != "http" && parsed.Scheme != "https") {
			return nil, errors.New("an address is HOST:PORT or an HTTP URL without a password, or two of those as CONTROLLER,BROKER")
		}
		urls = append(urls, parsed)
	}
	broker := urls[len(urls)-1]
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}
	return &API{name: broker.Host, controller: urls[0], broker: broker, authorization: authorization, client: client}, nil
}

// As returns the same server for a caller with another Authorization header.
func (a *API) As(authorization string) *API {
	other := *a
	other.authorization = authorization
	return &other
}

func (a *API) Name() string { return a.name }

// Version is unknown, as no route that every such server has gives it.
func (a *API) Version() string { return "unknown" }

func (a *API) Close() error {
	a.client.CloseIdleConnections()
	return nil
}

type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

type queryError struct {
	code    int
	message string
}

func (e *queryError) Error() string { return fmt.Sprintf("error %d: %.400s", e.code, e.message) }

func hasStatus(err error, status int) bool {
	failure, ok := errors.AsType[*statusError](err)
	return ok && failure.status == status
}

const jsonType = "application/json"

func (a *API) call(ctx context.Context, method string, node *url.URL, path, contentType string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, node.String()+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	if a.authorization != "" {
		request.Header.Set("Authorization", a.authorization)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = &statusError{response.StatusCode, fmt.Sprintf("%s %s: %s: %.400s", method, request.URL.Path, response.Status, reply)}
	}
	return reply, err
}

// control calls a route of the controller that takes no body.
func (a *API) control(ctx context.Context, method, path string) ([]byte, error) {
	return a.call(ctx, method, a.controller, path, jsonType, nil)
}

// object is a JSON document of plain values.
type object map[string]any

func (o object) encode() []byte {
	encoded, _ := json.Marshal(o) // plain values cannot fail
	return encoded
}

// queryOptions leave time for the largest scan, keep Pinot from dropping groups, and let a backlog be watched.
const queryOptions = "timeoutMs=300000;numGroupsLimit=2000000000;maxStalenessMs=3600000"

func (a *API) Query(ctx context.Context, sql string) (Reply, error) {
	body := object{"sql": sql, "queryOptions": queryOptions}.encode()
	began := time.Now()
	text, err := a.call(ctx, http.MethodPost, a.broker, "/query/sql", jsonType, bytes.NewReader(body))
	took := time.Since(began)
	if err != nil {
		return Reply{}, err
	}
	rows, err := decodeReply(text)
	return Reply{Rows: rows, Took: took}, err
}

func decodeReply(text []byte) (answer.Rows, error) {
	var reply struct {
		ResultTable struct {
			DataSchema struct{ ColumnDataTypes []string }
			Rows       answer.Rows
		}
		Exceptions []struct {
			ErrorCode int
			Message   string
		}
	}
	if err := json.Unmarshal(text, &reply); err != nil || reply.Exceptions == nil {
		return nil, fmt.Errorf("this is not the reply to a query: %.200s", text)
	}
	if len(reply.Exceptions) > 0 {
		first := reply.Exceptions[0]
		return nil, &queryError{first.ErrorCode, first.Message}
	}
	types := reply.ResultTable.DataSchema.ColumnDataTypes
	for _, row := range reply.ResultTable.Rows {
		for i, kind := range types[:min(len(row), len(types))] {
			digits, isText := row[i].(string)
			if isText && (kind == "BIG_DECIMAL" || kind == "DOUBLE") && json.Valid([]byte(digits)) { // a decimal, which the peers give as a number
				row[i] = json.Number(digits)
			}
		}
	}
	return reply.ResultTable.Rows, nil
}
