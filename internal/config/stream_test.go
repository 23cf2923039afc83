package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

// parseStream reads a realtime table's config from members of its segmentsConfig and of its stream map.
func parseStream(t *testing.T, segments, stream string) *Table {
	t.Helper()
	table, err := ParseTable(fmt.Appendf(nil, `{"tableName": "t_REALTIME", "segmentsConfig": {%s},
		"ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [{%s}]}}}`, segments, stream))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestStreamKeysThatNothingReadsAreListed(t *testing.T) {
	for streamType, c := range map[string]struct{ read, unread string }{
		"kafka": {
			"stream.kafka.topic.name stream.kafka.broker.list stream.kafka.consumer.type sasl.jaas.config " +
				"stream.kafka.consumer.prop.isolation.level stream.kafka.ssl.truststore.type",
			"accessKey auto.offset.reset realtime.segment.flush.treshold.rows stream.kafka.consumer.prop.auto.ofset.reset " +
				"stream.kafka.decoder.prop.header stream.kinesis.topic.name",
		},
		"kinesis": {"region accessKey stream.kinesis.fetch.timeout.millis", "security.protocol stream.kinesis.region"},
		"pulsar":  {"stream.pulsar.bootstrap.servers stream.pulsar.issuerUrl", "stream.pulsar.issuerURL"},
	} {
		members := fmt.Sprintf(`"streamType": %q`, streamType)
		for key := range strings.FieldsSeq(c.read + " " + c.unread) {
			members += fmt.Sprintf(`, %q: "x"`, key)
		}
		var listed []string
		for _, pointer := range slices.Sorted(maps.Keys(parseStream(t, "", members).Unrecognized)) {
			listed = append(listed, path.Base(pointer))
		}
		if got := strings.Join(listed, " "); got != c.unread {
			t.Errorf("%s: listed %s, want %s", streamType, got, c.unread)
		}
	}
}

func TestJavaCodeIsRefusedUnlessGamayDoesTheSame(t *testing.T) {
	const extractor = `, "stream.push.decoder.prop.recordExtractorClass": `
	for _, c := range []struct{ segments, stream, refused string }{
		{`"crypterClassName": "org.apache.pinot.spi.crypt.NoOpPinotCrypter"`, "", ""},
		{`"crypterClassName": "com.example.Crypter"`, "", "crypterClassName"},
		{"", extractor + `"org.apache.pinot.plugin.inputformat.json.JSONRecordExtractor"`, ""},
		{"", extractor + `"com.example.Extractor"`, "recordExtractorClass"},
	} {
		err := parseStream(t, c.segments, `"streamType": "push"`+c.stream).CheckSubmitted()
		if (err == nil) != (c.refused == "") || !strings.Contains(fmt.Sprint(err), c.refused) {
			t.Errorf("%s%s gave %v", c.segments, c.stream, err)
		}
	}
}

func TestKinesisStartsWherePinotDoesOrIsRefused(t *testing.T) {
	const kinesis, pinot = `"streamType": "kinesis"`, `, "stream.kinesis.consumer.factory.class.name": "KinesisConsumerFactory"`
	for keys, want := range map[string]string{
		"":                                "oldest",
		pinot:                             "oldest",
		`, "shardIteratorType": "LATEST"`: "newest",
		pinot + `, "shardIteratorType": "AFTER_SEQUENCE_NUMBER"`:                "oldest",
		pinot + `, "shardIteratorType": "LATEST"`:                               "refused",
		pinot + `, "stream.kinesis.consumer.prop.auto.offset.reset": "largest"`: "refused",
	} {
		stream, got := parseStream(t, "", kinesis+keys).Stream, "newest"
		if stream.CheckStart() != nil {
			got = "refused"
		} else if stream.Start.Smallest {
			got = "oldest"
		}
		if got != want {
			t.Errorf("with%s, the start is %s, want %s", keys, got, want)
		}
	}
}
