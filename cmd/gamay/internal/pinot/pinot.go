// Package pinot reads the tables of an Apache Pinot cluster through its HTTP API, and stages them on disk as a
// backup that Gamay restores. It changes nothing in Pinot.
package pinot

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Call sends request as JSON, unless it is nil, and decodes the answer into reply. Untyped numbers are json.Number.
type Call func(ctx context.Context, method, path string, request, reply any) error

// Cluster is a running Pinot.
type Cluster struct {
	Controller Call
	// Broker, if set, takes the queries, which the controller would otherwise pass on.
	Broker Call
}

func (c *Cluster) get(ctx context.Context, path string, reply any) error {
	if err := c.Controller(ctx, http.MethodGet, path, nil, reply); err != nil {
		return fmt.Errorf("GET %s of Pinot: %w", path, err)
	}
	return nil
}

// Tables returns the names of the tables, without their types.
func (c *Cluster) Tables(ctx context.Context) ([]string, error) {
	var reply struct{ Tables []string }
	err := c.get(ctx, "/tables", &reply)
	return reply.Tables, err
}

// Documents are a table's schema and configs, in the form of /tableConfigs.
type Documents struct {
	Schema, Offline, Realtime json.RawMessage
}

// Documents returns those that Pinot has for a table.
func (c *Cluster) Documents(ctx context.Context, table string) (d Documents, err error) {
	path := "/tables/" + url.PathEscape(table)
	if err := c.get(ctx, path, &d); err != nil {
		return d, err
	}
	err = c.get(ctx, path+"/schema", &d.Schema)
	return d, err
}

const (
	queryAttempts = 3
	firstPause    = 100 * time.Millisecond
)

// query returns the rows of a complete answer. It asks again after a failure, since a broker turns queries away when
// it is busy, and lacks segments while they move.
func (c *Cluster) query(ctx context.Context, sql, options string) (rows [][]any, err error) {
	call, path := c.Controller, "/sql"
	if c.Broker != nil {
		call, path = c.Broker, "/query/sql"
	}
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 10*pause {
		rows, err = Query(ctx, call, path, sql, options)
		if err == nil || attempt == queryAttempts {
			return rows, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Query returns the rows of a complete answer from a query route, be it Pinot's or Gamay's.
func Query(ctx context.Context, call Call, path, sql, options string) ([][]any, error) {
	var reply struct {
		ResultTable   struct{ Rows [][]any }
		Exceptions    []struct{ Message string }
		PartialResult bool
	}
	request := map[string]string{"sql": sql, "queryOptions": "timeoutMs=300000;" + options}
	if err := call(ctx, http.MethodPost, path, request, &reply); err != nil {
		return nil, err
	}
	switch {
	case len(reply.Exceptions) > 0:
		return nil, fmt.Errorf("%.200s failed: %.500s", sql, reply.Exceptions[0].Message)
	case reply.PartialResult:
		return nil, fmt.Errorf("%.200s gave only part of its answer", sql)
	}
	return reply.ResultTable.Rows, nil
}

// Count returns the rows that queries see in one half of a table, which is named with its type.
func (c *Cluster) Count(ctx context.Context, table string) (int64, error) {
	return OneNumber(c.query(ctx, CountQuery(table), ""))
}

// CountQuery returns the query that counts a table's rows.
func CountQuery(table string) string { return "SELECT COUNT(*) FROM " + quoted(`"`, table) }

// OneNumber returns the answer to a CountQuery. Pinot gives no row for a table without segments.
func OneNumber(rows [][]any, err error) (int64, error) {
	if err != nil || len(rows) == 0 || len(rows[0]) == 0 {
		return 0, err
	}
	number, _ := rows[0][0].(json.Number)
	return number.Int64()
}
