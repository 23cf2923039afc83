//go:build integration

package kafka

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

func TestIntegrationContract(t *testing.T)  { runContract(t, testkit.Kafka(t)) }
func TestIntegrationScenarios(t *testing.T) { runScenarios(t, testkit.Kafka(t)) }

// The broker recompresses with Java's codecs, whose snappy has a framing of its own.
func TestIntegrationBrokersCodecs(t *testing.T) {
	for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		topic := kafkatest.NewTopic(t, testkit.Kafka(t), 1, "compression.type="+codec)
		topic.Produce(0, sourcetest.Numbers(0, 9000)...)
		playAll(t, topic).Expect(sourcetest.Numbers(0, 9000)...)
	}
}

func TestIntegrationBrokersTimestampWins(t *testing.T) {
	topic := kafkatest.NewTopic(t, testkit.Kafka(t), 1, "message.timestamp.type=LogAppendTime")
	before := time.Now()
	topic.Send(&kgo.Record{Value: []byte("a"), Timestamp: before.Add(-time.Hour)})
	if got := playAll(t, topic).Step().Messages[0].Timestamp; got < before.UnixMilli() {
		t.Fatalf("the timestamp is %d, from before the append at %d", got, before.UnixMilli())
	}
}

func TestIntegrationCompactedTopic(t *testing.T) {
	topic := kafkatest.NewTopic(t, testkit.Kafka(t), 1,
		"cleanup.policy=compact", "min.cleanable.dirty.ratio=0", "max.compaction.lag.ms=100", "delete.retention.ms=0")
	for _, value := range sourcetest.Numbers(0, 5) { // each batch loses its tail
		topic.Send(&kgo.Record{Key: []byte(value), Value: []byte(value)}, &kgo.Record{Key: []byte("often"), Value: []byte("old")})
	}
	topic.Send(&kgo.Record{Key: []byte("often")}) // and this one is left empty
	for ctx := sourcetest.Context(t); ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
		topic.Send(&kgo.Record{Key: []byte("roll"), Value: []byte("roll")}) // only a closed segment is cleaned
		tape := playAll(t, topic, "max.partition.fetch.bytes=1")
		reach(tape, 11)
		tape.Close()
		if tape.Lost != nil {
			t.Fatalf("lost %v", tape.Lost)
		}
		if slices.Equal(slices.DeleteFunc(tape.Values, func(v string) bool { return v == "roll" }), sourcetest.Numbers(0, 5)) {
			return
		}
	}
	t.Fatal("the broker did not compact the topic")
}

// One broker cannot lose an election, so the reader is made to remember more of an epoch than the log holds.
func TestIntegrationDivergedLog(t *testing.T) {
	topic := kafkatest.NewTopic(t, testkit.Kafka(t), 1)
	topic.Produce(0, "a", "b")
	source := open(t, topic)
	tape := sourcetest.Play(t, source, 0, stream.Offset1(0)).Expect("a", "b")
	tape.Reader.(*reader).position.offset = 5
	for range 2 { // the second reader must inherit what the first knew
		_, err := tape.Read(sourcetest.Context(t))
		if !errors.Is(err, stream.ErrReplaced) || !strings.Contains(err.Error(), "dropped offsets [2, 5)") {
			t.Fatalf("got %v", err)
		}
		tape.Close()
		tape = sourcetest.Play(t, source, 0, stream.Offset1(5))
	}
}

func TestIntegrationSecurity(t *testing.T) {
	topic := kafkatest.NewTopic(t, testkit.Kafka(t), 1)
	topic.Produce(0, "a")
	file := func(name string) string { return filepath.Join(testkit.Certificates(t), name) }
	oneLine := func(name string) string {
		text, err := os.ReadFile(file(name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\n", " ")
	}
	jaas := func(password string) string {
		return fmt.Sprintf(`sasl.jaas.config=org.apache.kafka.LoginModule required username="%s" password="%s";`, testkit.AccessKey,
			password)
	}
	sasl := func(settings ...string) []string {
		return append([]string{"stream.kafka.broker.list=" + testkit.KafkaSASL(t), "security.protocol=SASL_SSL", "sasl.mechanism=PLAIN",
			jaas(testkit.SecretKey), "ssl.truststore.location=" + file("ca.pem")}, settings...)
	}
	mutual := func(settings ...string) []string {
		return append([]string{"stream.kafka.broker.list=" + testkit.KafkaMutualTLS(t), "security.protocol=SSL",
			"ssl.truststore.location=" + file("ca.pem"), "ssl.keystore.password=" + testkit.SecretKey}, settings...)
	}
	oauth := func(options string) []string {
		return sasl("sasl.mechanism=OAUTHBEARER", `sasl.jaas.config=Module required unsecuredLoginStringClaim_sub="reader" `+options+";")
	}
	trustPassword := "ssl.truststore.password=" + testkit.SecretKey
	for name, c := range map[string]struct {
		settings []string
		refusal  string
	}{
		"PLAIN":            {sasl(), ""},
		"SCRAM-SHA-256":    {sasl("sasl.mechanism=SCRAM-SHA-256"), ""},
		"SCRAM-SHA-512":    {sasl("sasl.mechanism=SCRAM-SHA-512"), ""},
		"OAUTHBEARER":      {oauth(`unsecuredLoginExtension_trace="1" unsecuredLoginListClaim_scope="|a|b"`), ""},
		"expired token":    {oauth(`unsecuredLoginLifetimeSeconds="-60"`), "invalid_token"},
		"JKS trust":        {sasl("ssl.truststore.location="+file("truststore.jks"), trustPassword), ""},
		"JKS, no password": {sasl("ssl.truststore.location=" + file("truststore.jks")), ""},
		"PKCS12 trust":     {sasl("ssl.truststore.location="+file("truststore.p12"), trustPassword), ""},
		"inline trust":     {sasl("ssl.truststore.certificates=" + oneLine("ca.pem")), ""},
		"any host name":    {sasl("ssl.endpoint.identification.algorithm="), ""},
		"JKS key":          {mutual("ssl.keystore.location=" + file("client.jks")), ""},
		"PKCS12 key":       {mutual("ssl.keystore.location=" + file("client.p12")), ""},
		"PEM key":          {mutual("ssl.keystore.location=" + file("keystore.pem")), ""},
		"encrypted PEM key": {mutual("ssl.keystore.location="+file("keystore-encrypted.pem"),
			"ssl.key.password="+testkit.SecretKey), ""},
		"inline key": {mutual("ssl.keystore.key="+oneLine("client.key"),
			"ssl.keystore.certificate.chain="+oneLine("client.pem")), ""},
		"wrong password":     {sasl(jaas("wrong")), "SASL authentication failed"},
		"wrong SCRAM secret": {sasl(jaas("wrong"), "sasl.mechanism=SCRAM-SHA-512"), "SASL authentication failed"},
		"unknown authority":  {sasl("ssl.truststore.location=" + file("client.pem")), "unknown authority"},
		"any name, no trust": {sasl("ssl.truststore.location="+file("client.pem"), "ssl.endpoint.identification.algorithm="),
			"unknown authority"},
		"no client key": {mutual(), "no greeting"},
		"plain to TLS":  {sasl("security.protocol=PLAINTEXT"), "security.protocol"},
		"wrong JKS password": {sasl("ssl.truststore.location="+file("truststore.jks"), "ssl.truststore.password=wrong"),
			"wrong password"},
		"wrong key password":  {mutual("ssl.keystore.location="+file("client.jks"), "ssl.key.password=wrong"), "ssl.key.password"},
		"wrong PKCS12 secret": {mutual("ssl.keystore.location="+file("client.p12"), "ssl.keystore.password=wrong"), "password incorrect"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.refusal == "" {
				playAll(t, topic, c.settings...).Expect("a")
				producer, err := open(t, topic, c.settings...).(stream.Writable).OpenProducer(sourcetest.Context(t), topic.Name)
				if err != nil {
					t.Fatal(err)
				}
				producer.Close()
				return
			}
			source, err := Open(topic.Settings(c.settings...))
			if err == nil {
				defer source.Close()
				_, err = source.Partitions(sourcetest.Context(t))
			}
			if !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Fatalf("got %v, want %q", err, c.refusal)
			}
		})
	}
}

// The broker ends each session of this mechanism after a second.
func TestIntegrationReadingOutlastsItsOAuthSession(t *testing.T) {
	topic := kafkatest.NewTopic(t, testkit.Kafka(t), 1)
	topic.Produce(0, "a")
	tape := playAll(t, topic, "stream.kafka.broker.list="+testkit.KafkaSASL(t), "security.protocol=SASL_SSL", "sasl.mechanism=OAUTHBEARER",
		`sasl.jaas.config=Module required unsecuredLoginStringClaim_sub="reader";`, "stream.kafka.fetch.timeout.millis=100",
		"ssl.truststore.location="+filepath.Join(testkit.Certificates(t), "ca.pem")).Expect("a")
	r, ctx := tape.Reader.(*reader), sourcetest.Context(t)
	for first := r.conn; r.conn == first; {
		if _, err := tape.Read(ctx); err != nil {
			t.Fatal(err)
		}
	}
	topic.Produce(0, "b")
	tape.Expect("b")
}

// BenchmarkIntegrationRead reports this process's CPU time for a message of 270 bytes, the socket included.
func BenchmarkIntegrationRead(b *testing.B) {
	const count = 200_000
	topic := kafkatest.NewTopic(b, testkit.Kafka(b), 1)
	topic.Produce(0, slices.Repeat([]string{strings.Repeat("x", 270)}, count)...)
	source, ctx := open(b, topic), sourcetest.Context(b)
	cpu := func() float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return float64(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := cpu()
	for b.Loop() {
		reader, err := source.Open(ctx, 0, stream.Offset1(0), "")
		for batch := (stream.Batch{}); err == nil && batch.Next != stream.Offset1(count); {
			batch, err = reader.Read(ctx)
		}
		if err != nil {
			b.Fatal(err)
		}
		reader.Close()
	}
	b.ReportMetric((cpu()-start)/float64(b.N*count), "cpu-ns/message")
}
