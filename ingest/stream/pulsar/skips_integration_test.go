//go:build integration

package pulsar

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/testkit/pulsartest"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

// The tests here are of what the client or the broker would skip without a word.

var inChunksOfOneByte = pulsar.ProducerOptions{EnableChunking: true, ChunkMaxMessageSize: 1}

// overTwoLedgers has more bytes than the test broker puts entries in a ledger.
var overTwoLedgers = strings.Repeat("0123456789", 15)

// A segment ends between two chunks when another producer's message lies there.
func TestIntegrationResumesBetweenChunks(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	topic.Produce(0, "a")
	topic.SendAlone(inChunksOfOneByte, overTwoLedgers)
	topic.Produce(0, "b")
	source := open(t, topic)
	whole := sourcetest.Play(t, source, 0, origin).Expect("a", overTwoLedgers, "b")
	first, second := ledgerOf(whole.Spans[0].From), ledgerOf(whole.Spans[1].From)
	if first == second {
		t.Fatalf("the chunks lie in one ledger: %v", whole.Spans)
	}
	for _, from := range []stream.Offset{stream.Offset3(first, 2, 1), stream.Offset3(first, 90, 1), stream.Offset3(second, 20, 1),
		whole.Spans[1].From} {
		tape := sourcetest.Play(t, source, 0, from).Expect(overTwoLedgers, "b")
		if !slices.Equal(tape.Spans, whole.Spans[1:]) || tape.Lost != nil {
			t.Fatalf("from %v the offsets are %v, and %v is lost", from, tape.Spans, tape.Lost)
		}
	}
}

func TestIntegrationLastChunkProvesThatItsLedgerIsThere(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	topic.SendAlone(inChunksOfOneByte, "abc")
	after := sourcetest.Play(t, open(t, topic), 0, origin).Expect("abc").Last.Next
	topic.Admin(http.MethodPut, "/unload", "")
	topic.Produce(0, "d")
	if lost := sourcetest.Play(t, open(t, topic), 0, after).Expect("d").Lost; lost != nil {
		t.Fatalf("lost %v", lost)
	}
}

func TestIntegrationMessageWhoseFirstChunksExpiredIsALoss(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	topic.SendAlone(inChunksOfOneByte, overTwoLedgers)
	whole := sourcetest.Play(t, open(t, topic), 0, origin).Expect(overTwoLedgers)
	whole.Close()
	topic.Admin(http.MethodDelete, "/truncate", "") // which spares the open ledger
	late := sourcetest.Play(t, open(t, topic), 0, stream.Offset3(ledgerOf(whole.Last.Next), 5, 1)).Expect()
	if len(late.Lost) == 0 || late.Lost[len(late.Lost)-1].To != whole.Last.Next {
		t.Fatalf("lost %v, want up to %v", late.Lost, whole.Last.Next)
	}
}

// backlog returns a reader that has begun a topic of more messages than the client fetches ahead.
func backlog(t *testing.T) (*pulsartest.Topic, *sourcetest.Tape, []string) {
	topic, values := pulsartest.NewTopic(t, 0), sourcetest.Numbers(0, 9000)
	for batch := range slices.Chunk(values, 25) {
		topic.Produce(0, batch...)
	}
	tape := sourcetest.Play(t, open(t, topic), 0, origin)
	for len(tape.Values) == 0 {
		tape.Step()
	}
	tape.Reader.(*reader).caughtUp = time.Now() // or it would subscribe anew at each ledger in any case
	return topic, tape, values
}

func TestIntegrationReconnectingInsideABatchSkipsNothing(t *testing.T) {
	topic, tape, values := backlog(t)
	topic.Admin(http.MethodPut, "/unload", "")
	select {
	case <-tape.Reader.(*reader).subscription.ended.Done():
	case <-sourcetest.Context(t).Done():
		t.Fatal("the client's reconnection went unnoticed")
	}
	tape.Expect(values[len(tape.Values):]...)
	if tape.Lost != nil {
		t.Fatalf("lost %v", tape.Lost)
	}
}

// A time to live and a backlog quota move the subscription in the same way.
func TestIntegrationWhatTheBrokerSkipsIsRead(t *testing.T) {
	topic, tape, values := backlog(t)
	topic.Admin(http.MethodPost, "/subscription/"+tape.Reader.(*reader).subscription.name+"/skip_all", "")
	topic.Produce(0, "last")
	tape.Expect(append(values[len(tape.Values):], "last")...)
	if tape.Lost != nil {
		t.Fatalf("lost %v", tape.Lost)
	}
}

func TestIntegrationEmptyMessageKeepsItsPlace(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	for _, value := range []string{"a", "", "b", ""} {
		topic.SendAlone(pulsar.ProducerOptions{}, value)
	}
	sourcetest.Play(t, open(t, topic), 0, origin).Expect("a", "", "b", "")
}

type publicKey struct {
	crypto.KeyReader
	pem []byte
}

func (k publicKey) PublicKey(name string, metadata map[string]string) (*crypto.EncryptionKeyInfo, error) {
	return crypto.NewEncryptionKeyInfo(name, k.pem, metadata), nil
}

func TestIntegrationEncryptedMessageStopsTheReader(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	public, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	topic := pulsartest.NewTopic(t, 0)
	topic.SendAlone(pulsar.ProducerOptions{Encryption: &pulsar.ProducerEncryptionInfo{
		Keys: []string{"k"}, KeyReader: publicKey{pem: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})},
	}}, "secret")
	topic.Produce(0, "plain")
	tape := sourcetest.Play(t, open(t, topic), 0, origin)
	for batch := (stream.Batch{}); err == nil && len(batch.Messages) == 0; {
		batch, err = tape.Read(sourcetest.Context(t))
	}
	if err == nil || !strings.Contains(err.Error(), "encrypted") {
		t.Fatalf("got %v", err)
	}
}

func TestIntegrationExpiryOfWhatWasReadIsNoLoss(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	source := open(t, topic)
	topic.Produce(0, "a")
	first := sourcetest.Play(t, source, 0, origin).Expect("a").Expect()
	first.Close()
	topic.Admin(http.MethodPut, "/unload", "")
	topic.Admin(http.MethodDelete, "/truncate", "")
	second := sourcetest.Play(t, source, 0, first.Last.Next)
	before := second.Reader.(*reader).caughtUp
	second.Expect()
	if !second.Reader.(*reader).caughtUp.After(before) {
		t.Fatal("an emptied topic does not count as read to its end")
	}
	topic.Produce(0, "b")
	second.Expect("b")
	if second.Lost != nil {
		t.Fatalf("lost %v", second.Lost)
	}
}

// The first chunks leave a harmless gap, which must not vouch for the skip that follows it.
func TestIntegrationSkipOnATopicWithGapsIsRead(t *testing.T) {
	topic, values := pulsartest.NewTopic(t, 0), sourcetest.Numbers(0, 9000)
	topic.Produce(0, "a")
	topic.SendAlone(inChunksOfOneByte, "chunks")
	for batch := range slices.Chunk(values, 25) { // in larger batches, the client has them all before the skip
		topic.Produce(0, batch...)
	}
	tape := sourcetest.Play(t, open(t, topic), 0, origin)
	for len(tape.Values) < 3 {
		tape.Step()
	}
	r := tape.Reader.(*reader)
	r.caughtUp = time.Now()
	topic.Admin(http.MethodPost, "/subscription/"+r.subscription.name+"/skip_all", "")
	topic.SendAlone(inChunksOfOneByte, "more")
	topic.Produce(0, "last")
	tape.Expect(append(values[len(tape.Values)-2:], "more", "last")...)
	if tape.Lost != nil {
		t.Fatalf("lost %v", tape.Lost)
	}
}

func TestIntegrationLossOnATopicThatWasEmptyIsNoticed(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	start := sourcetest.Locate(t, open(t, topic), 0, stream.Smallest())
	expect := func(losses int, values ...string) *sourcetest.Tape {
		t.Helper()
		tape := sourcetest.Play(t, open(t, topic), 0, start).Expect(values...)
		tape.Close()
		if len(tape.Lost) != losses {
			t.Fatalf("from %v, with %q: lost %v", start, values, tape.Lost)
		}
		return tape
	}
	expect(0)
	topic.Produce(0, "a")
	read := expect(0, "a")
	topic.Admin(http.MethodPut, "/unload", "")
	topic.Admin(http.MethodDelete, "/truncate", "")
	end := expect(1).Last.Next
	for from, bookmark := range map[stream.Offset]string{end: "", read.Last.Next: read.Bookmark(read.Last.Next)} {
		if quiet := sourcetest.Play(t, open(t, topic), 0, from).Restore(bookmark).Expect(); quiet.Lost != nil {
			t.Fatalf("from %v, which is the end, lost %v", from, quiet.Lost)
		}
	}
	topic.Produce(0, "b")
	expect(1, "b")
}
