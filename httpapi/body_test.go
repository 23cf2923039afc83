package httpapi_test

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

var ingestJSON = apitest.IngestPath("t", `{"inputFormat":"json"}`)

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	fmt.Fprint(writer, text)
	writer.Close()
	return packed.String()
}

func TestFilesArriveAsFormsOrBareAndCompressed(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	sender, body := form(c, "rows.csv", "id,city,ts\n1,Oslo,1672531200000\n")
	holds(t, sender.Post(apitest.IngestPath("t", `{"inputFormat":"csv"}`), body), "ingested file into table: t_OFFLINE as segment: t_")
	c.With("Content-Encoding", "GZIP").Post(ingestJSON, gzipped(twoRows))
	c.With("Content-Encoding", "zstd").Post(ingestJSON, string(zstd.EncodeTo(nil, []byte(twoRows))))
	c.ExpectRows("SELECT COUNT(*) FROM t", "[[5]]")
}

func TestBodyThatIsNotWholeStoresNothing(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"), pushed("t"))
	many := strings.Repeat(twoRows, 1000)
	for _, path := range []string{ingestJSON, "/ingest/t"} {
		conn := dial(c)
		fmt.Fprint(conn, post(path, many, len(many)+len(twoRows)))
		if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		if response := readResponse(t, conn); strings.HasPrefix(response, "200") {
			t.Errorf("%s answers %s", path, response)
		}
		packed := gzipped(many)
		c.With("Content-Encoding", "gzip").Expect(400, "POST", path, packed[:len(packed)-4])
	}
	sender, body := form(c, "rows.json", many)
	sender.Expect(400, "POST", ingestJSON, body[:strings.LastIndex(body, "\r\n--")])
	sender, body = form(c, "first.json", twoRows, "second.json", twoRows)
	holds(t, sender.Expect(400, "POST", ingestJSON, body), "one file per request", "second.json")

	c.Post("/ingest/t", twoRows)
	c.AwaitRows("SELECT COUNT(*) FROM t_REALTIME", "[[2]]")
	c.ExpectRows("SELECT COUNT(*) FROM t_OFFLINE", "[[0]]")
}

func TestLimitsCountBytesAfterDecompression(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, cluster.Options{}, httpapi.Options{MaxUpload: 64 << 10}).Client
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	large := strings.Repeat(twoRows, 50_000)
	holds(t, c.Expect(413, "POST", ingestJSON, large), "64 KiB")
	holds(t, c.With("Content-Encoding", "gzip").Expect(413, "POST", ingestJSON, gzipped(large)), "64 KiB")
	holds(t, c.With("Content-Encoding", "gzip").Expect(413, "POST", "/query/sql", gzipped(strings.Repeat(" ", 17<<20))), "16 MiB")
	c.ExpectRows("SELECT COUNT(*) FROM t", "[[0]]")
}

func TestChunkedBodyThatIsCutShortStoresNothing(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), pushed("t"))
	for _, ending := range []string{"", "\r\n", "\r\n5", "\r\n0\r\n"} {
		conn := dial(c)
		fmt.Fprintf(conn, "POST /ingest/t HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s%s", len(twoRows), twoRows, ending)
		if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		holds(t, readResponse(t, conn), "400", "cut short")
	}
}
