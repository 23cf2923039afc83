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

func TestBodiesShareOneLimit(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), pushed("t"))
	// Each sends the head of a zstd frame with a window of 128 MiB, and pauses.
	var paused []net.Conn
	for range 4 {
		conn := dial(c)
		fmt.Fprint(conn, strings.Replace(post("/ingest/t", "\x28\xb5\x2f\xfd\x00\x88"+strings.Repeat("\x00", 3*4000), 1<<20),
			"\r\n", "\r\nContent-Encoding: zstd\r\n", 1))
		paused = append(paused, conn)
	}
	// Another large body, sent before all four count, would have the last of them refused.
	awaitHeld(c, 511<<20, 512<<20)
	large := `{"sql": "SELECT 1"` + strings.Repeat(" ", 1<<20) + "}"
	c.Expect(429, "POST", "/query/sql", large)
	holds(t, c.Expect(429, "POST", "/ingest/t", strings.Repeat(twoRows, 20_000)), "512 MiB")
	c.Post("/ingest/t", twoRows)
	c.AwaitRows("SELECT COUNT(*) FROM t", "[[2]]")
	paused[0].Close()
	awaitHeld(c, 383<<20, 384<<20)
	c.Post("/query/sql", large)
}

func awaitHeld(c apitest.Client, least, greatest float64) {
	c.T.Helper()
	apitest.Eventually(c.T, func() error {
		var held float64
		_, text, _ := strings.Cut(c.Get("/metrics"), "\ngamay_http_body_bytes ")
		if _, err := fmt.Sscan(text, &held); err != nil || least <= held && held <= greatest {
			return err
		}
		return fmt.Errorf("bodies hold %.0f bytes, want %.0f to %.0f", held, least, greatest)
	})
}
