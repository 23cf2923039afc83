package compat

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// nameInReply matches the keys that are no fields, but names from the golden node: of servers, segments and so on.
var nameInReply = regexp.MustCompile(`^(Server_.*|(trips|cities|orders|visits)(_.*)?|kept|old|new|\d+)$`)

// replyFields lists the path and JSON type of everything in a value. A null promises only its name.
func replyFields(path string, value any) (lines []string) {
	kind := ""
	switch value := value.(type) {
	case bool:
		kind = " boolean"
	case json.Number:
		kind = " number"
	case string:
		kind = " string"
	case []any:
		kind = " array"
		for _, element := range value {
			lines = append(lines, replyFields(path+"[]", element)...)
		}
	case map[string]any:
		kind = " object"
		for key, member := range value {
			if nameInReply.MatchString(key) || strings.HasSuffix(path, ".lineageEntries") {
				key = "*"
			}
			lines = append(lines, replyFields(path+"."+key, member)...)
		}
	}
	return append(lines, path+kind)
}

// Many replies are built as maps, so only a running node can tell their fields.
func TestFieldsOfRepliesAreKept(t *testing.T) {
	node := onCopyOf(t, golden("node"))
	node.Start()
	node.AwaitHealthy()
	expectAnswers(node.Client, atKill)
	node.AwaitBody("/tables/trips/health", `"healthy":true`)
	node.AwaitBody("/tables/trips/consumingSegmentsInfo", `"latestUpstreamOffsetMap":{"0"`)
	var lines []string
	note := func(request, reply string) {
		lines = append(lines, replyFields(request+" $", apitest.Decode[any](t, reply))...)
	}
	for _, path := range []string{
		"/tables", "/schemas", "/instances", "/cluster/info", "/v2/brokers/tables", "/debug/timeBoundary/trips",
		"/segments/trips", "/segments/trips_OFFLINE/kept/metadata", "/segments/trips_OFFLINE/deleted", "/segments/trips_OFFLINE/lineage",
		"/tables/trips/size", "/tables/trips/health", "/tables/trips_OFFLINE/metadata", "/tables/trips/idealstate",
		"/tables/trips/externalview", "/tables/trips/consumingSegmentsInfo", "/tables/trips/pauseStatus", "/tables/trips/partitions",
	} {
		note(path+" GET", node.Get(path))
	}
	note("/tables/absent GET", node.Expect(http.StatusNotFound, "GET", "/tables/absent", ""))
	note("/query/sql POST", node.Post("/query/sql", `{"sql":"SELECT city, fare FROM trips"}`))
	note("/query/sql POST", node.Post("/query/sql", `{"sql":"SELECT absent FROM trips"}`))
	for range 2 { // the second is a duplicate
		note("/ingest/trips POST", node.With("Idempotency-Key", "again").Post("/ingest/trips", trip("Oslo", 64, 4)))
	}
	note("/ingestFromFile POST", node.Post(apitest.IngestPath("trips", `{"inputFormat":"json"}`), trip("Rome", 1, 0)))
	note("/segments/trips/startReplaceSegments POST",
		node.Post("/segments/trips/startReplaceSegments?type=OFFLINE", `{"segmentsFrom":["kept"],"segmentsTo":["next"]}`))
	note("/tables/trips/forceCommit POST", node.Post("/tables/trips/forceCommit", ""))
	keepPromises(t, "replies.txt", slices.Compact(slices.Sorted(slices.Values(lines))))
}
