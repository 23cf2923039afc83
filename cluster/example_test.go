package cluster_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
)

// Run a node with its HTTP API, push rows to it, and query them without HTTP.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "gamay")
	check(err)
	defer os.RemoveAll(dir)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)

	node, err := cluster.Start(ctx, cluster.Options{DataDir: dir, Address: listener.Addr().String(), Logger: slog.New(slog.DiscardHandler)})
	check(err)
	server, err := httpapi.New(node, httpapi.Options{})
	check(err)
	go func() { check(server.Serve(listener)) }()
	for node.Ready() != nil {
		time.Sleep(10 * time.Millisecond)
	}

	origin := "http://" + listener.Addr().String()
	post(origin+"/schemas", `{"schemaName": "clicks", "dimensionFieldSpecs": [{"name": "page", "dataType": "STRING"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "TIMESTAMP", "format": "TIMESTAMP", "granularity": "1:MILLISECONDS"}]}`)
	post(origin+"/tables", `{"tableName": "clicks", "tableType": "REALTIME", "segmentsConfig": {"timeColumnName": "ts"},
		"tableIndexConfig": {"streamConfigs": {"streamType": "push"}}}`)
	post(origin+"/ingest/clicks", `{"page": "/pricing"}`+"\n"+`{"page": "/pricing"}`)

	for { // pushed rows show a moment after they are acknowledged
		result, err := node.Query(ctx, "SELECT page, COUNT(*) FROM clicks GROUP BY page")
		if check(err); len(result.Rows) > 0 {
			fmt.Println(result.Rows)
			break
		}
		time.Sleep(time.Millisecond)
	}

	check(node.Drain(ctx))
	check(server.Shutdown(ctx))
	check(node.Close())
	// Output: [[/pricing 2]]
}

func post(url, body string) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reply, _ := io.ReadAll(response.Body)
		log.Fatalf("%s: %s", url, reply)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
