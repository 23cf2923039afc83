package pulsar

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/auth"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/streamconf"
)

const prefix = "stream.pulsar."

type config struct {
	streamconf.Common
	url, token, trustFile string
	oauth                 map[string]string // nil without OAuth
	fields                []string
}

// metadataFields are what metadata.fields may list. An empty result is left out.
var metadataFields = map[string]func(pulsar.Message) string{
	"publishTime": func(m pulsar.Message) string { return millis(m.PublishTime().UnixMilli()) },
	"eventTime":   func(m pulsar.Message) string { return millis(m.EventTime().UnixMilli()) },
	"brokerPublishTime": func(m pulsar.Message) string {
		if t := m.BrokerPublishTime(); t != nil {
			return millis(t.UnixMilli())
		}
		return ""
	},
	"key":          pulsar.Message.Key,
	"orderingKey":  pulsar.Message.OrderingKey,
	"producerName": pulsar.Message.ProducerName,
	"topicName":    pulsar.Message.Topic,
	"messageId":    func(m pulsar.Message) string { return m.ID().String() },
	"size":         func(m pulsar.Message) string { return strconv.Itoa(len(m.Payload())) },
}

func millis(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func parseConfig(settings map[string]string) (c config, err error) {
	if c.Common, err = streamconf.Parse(settings, prefix); err != nil {
		return c, err
	}
	if c.url, err = streamconf.Required(settings, prefix+"bootstrap.servers"); err != nil {
		return c, err
	}
	if scheme, _, _ := strings.Cut(c.url, "://"); scheme != "pulsar" && scheme != "pulsar+ssl" {
		return c, fmt.Errorf("%sbootstrap.servers is %q: want pulsar://host:port or pulsar+ssl://host:port", prefix, c.url)
	}
	for field := range strings.FieldsSeq(strings.ReplaceAll(settings[prefix+"metadata.fields"], ",", " ")) {
		if metadataFields[field] == nil {
			return c, fmt.Errorf("%smetadata.fields holds %q, which is not a field that can be read", prefix, field)
		}
		c.fields = append(c.fields, field)
	}
	c.token, c.trustFile = settings[prefix+"authenticationToken"], settings[prefix+"tlsTrustCertsFilePath"]
	if issuer := settings[prefix+"issuerUrl"]; issuer != "" {
		file, err := streamconf.Required(settings, prefix+"credsFilePath")
		if err != nil {
			return c, err
		}
		if parsed, err := url.Parse(file); err == nil && parsed.Scheme == "file" {
			file = cmp.Or(parsed.Path, parsed.Opaque)
		}
		c.oauth = map[string]string{
			auth.ConfigParamType: auth.ConfigParamTypeClientCredentials, auth.ConfigParamIssuerURL: issuer,
			auth.ConfigParamKeyFile: file, auth.ConfigParamAudience: settings[prefix+"audience"],
		}
	}
	return c, nil
}

func (c *config) newClient(logger log.Logger) (client pulsar.Client, err error) {
	options := pulsar.ClientOptions{
		URL:                   c.url,
		ConnectionTimeout:     c.ConnectTimeout,
		OperationTimeout:      c.ConnectTimeout,
		TLSTrustCertsFilePath: c.trustFile,
		TLSValidateHostname:   true,
		Logger:                logger,
		MetricsRegisterer:     prometheus.NewRegistry(), // or the client would add to the global one
	}
	switch {
	case c.oauth != nil:
		if options.Authentication, err = auth.NewAuthenticationOAuth2WithParams(c.oauth); err != nil {
			return nil, fmt.Errorf("OAuth: %w", err)
		}
	case c.token != "":
		options.Authentication = pulsar.NewAuthenticationToken(c.token)
	}
	return pulsar.NewClient(options)
}

func (c *config) metadata(m pulsar.Message) (metadata []stream.Header) {
	for _, field := range c.fields {
		if value := metadataFields[field](m); value != "" {
			metadata = append(metadata, stream.Header{Key: []byte(field), Value: []byte(value)})
		}
	}
	return metadata
}
