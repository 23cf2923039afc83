package httpapi_test

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func start(t testing.TB) apitest.Client {
	return nodetest.Start(t, cluster.Options{}, httpapi.Options{}).Client
}

const millisColumn = `"dataType":"LONG","format":"1:MILLISECONDS:EPOCH"`

// schema has the columns id, city and ts, the last as timeColumn declares it.
func schema(table, timeColumn string) string {
	return fmt.Sprintf(`{"schemaName":%q,"dimensionFieldSpecs":[{"name":"id","dataType":"INT"},{"name":"city","dataType":"STRING"}],
		"dateTimeFieldSpecs":[{"name":"ts",%s}]}`, table, timeColumn)
}

func offline(table, frequency string) string {
	return fmt.Sprintf(`{"tableName":%q,"tableType":"OFFLINE","tenants":{},"tableIndexConfig":{},
		"segmentsConfig":{"timeColumnName":"ts","segmentPushFrequency":%q}}`, table, frequency)
}

func streaming(table, settings string) string {
	return fmt.Sprintf(`{"tableName":%q,"tableType":"REALTIME","tenants":{},"tableIndexConfig":{},
		"segmentsConfig":{"timeColumnName":"ts"},"ingestionConfig":{"streamIngestionConfig":{"streamConfigMaps":[{%s}]}}}`, table, settings)
}

func pushed(table string) string { return streaming(table, `"streamType":"push"`) }

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02T15:04:05", text)
	if err != nil {
		panic(err)
	}
	return t
}

// rowsAt returns a row for each time, with the ids 0, 1, 2 and so on.
func rowsAt(times ...string) string {
	var lines strings.Builder
	for id, text := range times {
		fmt.Fprintf(&lines, `{"id":%d,"city":"Oslo","ts":%d}`+"\n", id, at(text).UnixMilli())
	}
	return lines.String()
}

var twoRows = rowsAt("2023-01-01T00:00:00", "2023-01-01T12:00:00")

// uploadAs loads rows as the segment with the given name, replacing one that has it.
func uploadAs(c apitest.Client, table, segment, lines string) {
	c.T.Helper()
	c.Post(namedIngestPath(table, segment), lines)
}

func namedIngestPath(table, segment string) string {
	return apitest.IngestPath(table, fmt.Sprintf(
		`{"inputFormat":"json","segmentNameGenerator.type":"fixed","segmentNameGenerator.configs.segment.name":%q}`, segment))
}

// form returns a multipart body with a file for each name and content, and a client that sends its content type.
func form(c apitest.Client, namesAndContents ...string) (apitest.Client, string) {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	for i := 0; i < len(namesAndContents); i += 2 {
		part, _ := writer.CreateFormFile("file", namesAndContents[i])
		fmt.Fprint(part, namesAndContents[i+1])
	}
	writer.Close()
	return c.With("Content-Type", writer.FormDataContentType()), body.String()
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.1000s lacks %s", text, part)
		}
	}
}

func field(t testing.TB, reply, name string) string {
	t.Helper()
	return fmt.Sprint(apitest.Decode[map[string]any](t, reply)[name])
}
