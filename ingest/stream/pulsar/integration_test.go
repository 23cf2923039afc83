//go:build integration

package pulsar

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/pulsartest"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

func open(t *testing.T, topic *pulsartest.Topic, settings ...string) stream.Source {
	t.Helper()
	return sourcetest.MustOpen(t, Open, topic.Settings(append([]string{"stream.pulsar.fetch.timeout.millis=100"}, settings...)...))
}

func TestIntegrationContract(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.Fixture {
		topic := pulsartest.NewTopic(t, 0)
		return sourcetest.Fixture{
			Source:  open(t, topic),
			Produce: func(values ...string) { topic.Produce(0, values...) },
			Expire: func(stream.Offset) {
				topic.Admin(http.MethodPut, "/unload", "") // only a closed ledger is deleted
				topic.Admin(http.MethodDelete, "/truncate", "")
			},
		}
	})
}

func TestIntegrationPartitionsAndPositionsInsideABatch(t *testing.T) {
	topic := pulsartest.NewTopic(t, 2)
	topic.Admin(http.MethodPost, "/partitions", "3")
	source := open(t, topic)
	if partitions, err := source.Partitions(sourcetest.Context(t)); err != nil || len(partitions) != 3 {
		t.Fatalf("got %v, %v", partitions, err)
	}
	topic.Produce(2, "a", "b", "c")
	sourcetest.Play(t, source, 1, sourcetest.Locate(t, source, 1, stream.Smallest())).Expect()
	inside := sourcetest.Play(t, source, 2, origin).Expect("a", "b", "c").Spans[1].To
	if _, entry, index := inside.Parts(); entry != 0 || index != 2 {
		t.Fatalf("the position after the second message is %v", inside)
	}
	sourcetest.Play(t, source, 2, inside).Expect("c")
}

// Unloading a topic drops its readers and starts a new ledger.
func TestIntegrationNewLedgersAreNoLoss(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	source := open(t, topic)
	live := sourcetest.Play(t, source, 0, origin)
	for n := 0; n < 9; n += 3 {
		topic.Produce(0, sourcetest.Numbers(n, n+3)...)
		for len(live.Values) < n+3 {
			if batch, err := live.Read(sourcetest.Context(t)); err == nil {
				live.Keep(batch)
			}
		}
		live.Reader.(*reader).caughtUp = time.Time{} // as if it had lagged for long
		topic.Admin(http.MethodPut, "/unload", "")
	}
	late := sourcetest.Play(t, source, 0, live.Spans[2].To).Expect(sourcetest.Numbers(3, 9)...)
	first, _, _ := live.Spans[0].From.Parts()
	if last, _, _ := live.Spans[8].From.Parts(); first == last || live.Lost != nil || late.Lost != nil || len(live.Values) != 9 {
		t.Fatalf("read %v at %v; lost %v and %v", live.Values, live.Spans, live.Lost, late.Lost)
	}
}

func TestIntegrationOffsetPastTheEndIsReplaced(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	topic.Produce(0, "a")
	if _, err := sourcetest.Play(t, open(t, topic), 0, stream.Offset3(1<<40, 0, 1)).Read(sourcetest.Context(t)); !errors.Is(err,
		stream.ErrReplaced) {
		t.Fatalf("got %v", err)
	}
}

func TestIntegrationKeyPropertiesAndMetadata(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	topic.Send(0, &pulsar.ProducerMessage{
		Key: "k", Payload: []byte("v"), Properties: map[string]string{"b": "2", "a": "1"}, EventTime: time.UnixMilli(1234),
	})
	tape := sourcetest.Play(t, open(t, topic, "stream.pulsar.metadata.fields=eventTime, key,orderingKey"), 0, origin)
	for len(tape.Values) == 0 {
		tape.Step()
	}
	m := tape.Last.Messages[0]
	if got := fmt.Sprintf("%s %s %s", m.Key, m.Headers, m.Metadata); got != "k [{a 1} {b 2}] [{eventTime 1234} {key k}]" {
		t.Fatal(got)
	}
}

// The broker takes neither TLS nor tokens, so a proxy in the test ends TLS and looks for the token.
func TestIntegrationTLSAndToken(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	trustFile := filepath.Join(t.TempDir(), "ca.pem")
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certified.TLS.Certificates})
	if err == nil {
		defer listener.Close()
		err = os.WriteFile(trustFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	var sawToken atomic.Bool
	go proxy(listener, strings.TrimPrefix(testkit.Pulsar(t), "pulsar://"), func(greeting []byte) {
		if bytes.Contains(greeting, []byte("the-token")) { // a failed handshake may be heard of after a later success
			sawToken.Store(true)
		}
	})
	topic := pulsartest.NewTopic(t, 2)
	settings := []string{prefix + "bootstrap.servers=pulsar+ssl://" + listener.Addr().String(),
		prefix + "authenticationToken=the-token"}
	if _, err := open(t, topic, append(settings, prefix+"connection.timeout.millis=500")...).Partitions(sourcetest.Context(t)); err == nil || sawToken.Load() {
		t.Fatalf("with an unknown authority: %v; token sent: %v", err, sawToken.Load())
	}
	partitions, err := open(t, topic, append(settings, prefix+"tlsTrustCertsFilePath="+trustFile)...).Partitions(sourcetest.Context(t))
	if err != nil || len(partitions) != 2 || !sawToken.Load() {
		t.Fatalf("got %v, %v; token sent: %v", partitions, err, sawToken.Load())
	}
}

func proxy(listener net.Listener, broker string, greeted func([]byte)) {
	for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
		go func() {
			defer client.Close()
			greeting := make([]byte, 4096)
			n, _ := client.Read(greeting)
			if upstream, err := net.Dial("tcp", broker); err == nil {
				defer upstream.Close()
				greeted(greeting[:n])
				go func() { _, _ = io.Copy(client, upstream) }()
				_, _ = io.Copy(upstream, io.MultiReader(bytes.NewReader(greeting[:n]), client))
			}
		}()
	}
}
