package config

import (
	"slices"
	"strings"
)

// Sources and decoders read their own keys of the stream map. These lists name those keys, so that any other is
// reported as unrecognized. They also hold the keys that only describe what Gamay does anyway.

const commonKeys = `fetch.timeout.millis connection.timeout.millis consumer.factory.class.name consumer.type metadata.populate`

// sourceKeys follow "stream.TYPE.".
var sourceKeys = map[string]string{
	"kafka":  `broker.list partition.ids`,
	"pulsar": `bootstrap.servers authenticationToken tlsTrustCertsFilePath issuerUrl credsFilePath audience metadata.fields`,
}

// bareSourceKeys have no prefix.
var bareSourceKeys = map[string]string{
	"kinesis": `region endpoint accessKey secretKey iamRoleBasedAccessEnabled roleArn externalId maxRecordsToFetch
		requests_per_second_limit`,
}

// The properties of Kafka's client may be bare, or follow "stream.kafka." or "stream.kafka.consumer.prop.".
const (
	kafkaClientKeys = `bootstrap.servers client.id isolation.level max.partition.fetch.bytes max.request.size security.protocol
		sasl.mechanism sasl.jaas.config sasl.login.callback.handler.class sasl.client.callback.handler.class region
		sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.scope sasl.oauthbearer.client.credentials.client.id
		sasl.oauthbearer.client.credentials.client.secret ` + tlsKeys

	tlsKeys = `ssl.truststore.location ssl.truststore.password ssl.truststore.certificates ssl.truststore.type
		ssl.keystore.location ssl.keystore.password ssl.keystore.key ssl.keystore.certificate.chain ssl.keystore.type
		ssl.key.password ssl.endpoint.identification.algorithm`
)

// registryKeys follow "decoder.prop." or "decoder.prop.schema.registry.".
const registryKeys = `rest.url url basic.auth.user.info basic.auth.credentials.source bearer.auth.token ` + tlsKeys

// decoderKeys follow "decoder.prop.".
var decoderKeys = map[Encoding]string{
	JSON: `preserveDecimalPrecision`,
	CSV: `header fileFormat delimiter quoteCharacter escapeCharacter commentMarker nullStringValue ignoreSurroundingSpaces
		multiValueDelimiter multiValueDelimiterEnabled`,
	Avro:          `schema leading.bytes.to.strip enableLogicalTypes extractRawTimeValues`,
	ConfluentAvro: `enableLogicalTypes extractRawTimeValues`,
	Protobuf:      `descriptorFile protoClassName`,
	Debezium:      `order`,
}

func (s *Stream) acceptKeys(o *object) {
	accept := func(names string, prefixes ...string) {
		for _, prefix := range prefixes {
			for name := range strings.FieldsSeq(names) {
				o.accept(prefix + name)
			}
		}
	}
	prefix := "stream." + s.Type + "."
	accept(commonKeys+" "+sourceKeys[s.Type], prefix)
	accept(bareSourceKeys[s.Type], "")
	if s.Type == "kafka" {
		accept(kafkaClientKeys, "", prefix, prefix+"consumer.prop.")
	}
	prefix += "decoder.prop."
	accept(decoderKeys[s.Decoder.Encoding], prefix)
	if slices.Contains([]Encoding{ConfluentAvro, ConfluentProtobuf, Debezium}, s.Decoder.Encoding) {
		accept(registryKeys, prefix, prefix+"schema.registry.")
	}
	for name := range s.Decoder.Properties {
		if s.Decoder.Encoding == Debezium && strings.HasPrefix(name, "type.") {
			o.accept(prefix + name)
		}
	}
}
