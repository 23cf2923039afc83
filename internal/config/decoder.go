package config

import (
	"fmt"
	"strings"
)

// Decoder says how a message's bytes are read.
type Decoder struct {
	Encoding Encoding
	Topic    string
	// Properties holds the keys under decoder.prop., without that prefix.
	Properties map[string]string
	Times      Times
	// IgnoreLogicalTypes reads Avro's decimals, UUIDs and times as the bytes and numbers that hold them.
	IgnoreLogicalTypes bool
}

// Encoding is a format of messages.
type Encoding string

// The encodings.
const (
	JSON              Encoding = "json"
	CSV               Encoding = "csv"
	Avro              Encoding = "avro"
	ConfluentAvro     Encoding = "confluent-avro"
	Protobuf          Encoding = "protobuf"
	ConfluentProtobuf Encoding = "confluent-protobuf"
	Debezium          Encoding = "debezium"
)

// encodings maps the last part of Pinot's decoder class names, in lower case, and our own short names.
var encodings = map[string]Encoding{
	"": JSON, "json": JSON, "jsonmessagedecoder": JSON, "kafkajsonmessagedecoder": JSON,
	"csv": CSV, "csvmessagedecoder": CSV,
	"avro": Avro, "simpleavromessagedecoder": Avro,
	"confluent-avro": ConfluentAvro, "kafkaconfluentschemaregistryavromessagedecoder": ConfluentAvro,
	"protobuf": Protobuf, "protobufmessagedecoder": Protobuf,
	"confluent-protobuf": ConfluentProtobuf, "kafkaconfluentschemaregistryprotobufmessagedecoder": ConfluentProtobuf,
	"debezium": Debezium,
}

// extractors holds the class of Pinot's that each decoder behaves like.
var extractors = map[Encoding]string{
	JSON: "JSONRecordExtractor", CSV: "CSVRecordExtractor", Avro: "AvroRecordExtractor", ConfluentAvro: "AvroRecordExtractor",
	Protobuf: "ProtoBufRecordExtractor", ConfluentProtobuf: "ProtoBufRecordExtractor",
}

func simpleClassName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

func parseEncoding(class string) (Encoding, error) {
	if encoding, ok := encodings[strings.ToLower(simpleClassName(class))]; ok {
		return encoding, nil
	}
	return "", fmt.Errorf("decoder %s is not supported: use json, csv, avro, confluent-avro, protobuf, confluent-protobuf or debezium", class)
}

// Times says what the dates and timestamps of a binary format are to a table.
type Times uint8

// The readings of a time.
const (
	TimesByUse    Times = iota // the count that the source holds, except where a time is plainly wanted
	TimesAsCounts              // always that count
	TimesAsMillis              // always a time, which as a number is milliseconds
)

// ParseTimes reads Pinot's two settings for times, among the properties of a decoder or a file reader.
func ParseTimes(properties map[string]string) Times {
	logical, raw := strings.ToLower(properties["enableLogicalTypes"]), strings.ToLower(properties["extractRawTimeValues"])
	switch {
	case logical == "false" || raw == "true":
		return TimesAsCounts
	case logical == "true" || raw == "false":
		return TimesAsMillis
	default:
		return TimesByUse
	}
}

func readDecoder(o *object, s *Stream) Decoder {
	prefix := "stream." + s.Type + ".decoder."
	d := Decoder{Encoding: parsed(o, prefix+"class.name", JSON, parseEncoding), Topic: s.Topic, Properties: map[string]string{}}
	prefix += "prop."
	for key, value := range s.Properties {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			d.Properties[name] = value
		}
	}
	if d.Encoding == Avro || d.Encoding == ConfluentAvro {
		d.Times, d.IgnoreLogicalTypes = ParseTimes(d.Properties), strings.EqualFold(d.Properties["enableLogicalTypes"], "false")
	}
	const advice = "use transformConfigs"
	o.refuseOtherClass(prefix+"recordExtractorClass", extractors[d.Encoding], advice)
	o.refuseOtherClass(prefix+"recordExtractorConfigClass", extractors[d.Encoding]+"Config", advice)
	return d
}
