package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/gamaydb/gamay/ingest/javatls"
	"github.com/gamaydb/gamay/ingest/stream/streamconf"
)

const prefix = "stream.kafka."

type config struct {
	streamconf.Common
	brokers       []string
	clientID      string
	readCommitted bool
	fetchBytes    int32
	requestBytes  int32    // the most that a batch of pushed rows takes
	subset        [][2]int // the ranges of partition.ids, ends included; nil for all partitions

	tls  map[string]string // nil without TLS. Stores are read at each connection, so they can be renewed
	sasl sasl.Mechanism    // nil without SASL
}

func parseConfig(settings map[string]string) (c config, err error) {
	if c.Common, err = streamconf.Parse(settings, prefix); err != nil {
		return c, err
	}
	client := clientProperties(settings)
	c.clientID = cmp.Or(client["client.id"], "gamay")
	if c.brokers, err = parseBrokers(client); err != nil {
		return c, err
	}
	if c.subset, err = parseSubset(settings[prefix+"partition.ids"]); err != nil {
		return c, err
	}
	if c.fetchBytes, err = streamconf.Positive(client, "max.partition.fetch.bytes", 1<<20); err != nil {
		return c, err
	}
	if c.requestBytes, err = streamconf.Positive(client, "max.request.size", 1_000_000); err != nil {
		return c, err
	}
	switch level := strings.ToLower(client["isolation.level"]); level {
	case "read_uncommitted":
	case "", "read_committed":
		c.readCommitted = true
	default:
		return c, fmt.Errorf("isolation.level is %q: want read_committed or read_uncommitted", level)
	}
	err = c.parseSecurity(client)
	return c, err
}

// clientProperties returns the settings with each also under the name that Kafka's own client gives it.
// Configs in the wild spell these bare, or with either prefix.
func clientProperties(settings map[string]string) map[string]string {
	client := maps.Clone(settings)
	for _, spelling := range []string{prefix + "consumer.prop.", prefix} {
		for key, value := range settings {
			if name, ok := strings.CutPrefix(key, spelling); ok {
				client[name] = value
			}
		}
	}
	return client
}

func parseBrokers(client map[string]string) (brokers []string, err error) {
	list, err := streamconf.Required(client, prefix+"broker.list", "bootstrap.servers")
	if err != nil {
		return nil, err
	}
	for broker := range strings.SplitSeq(list, ",") {
		broker = strings.TrimSpace(broker)
		if _, address, hasScheme := strings.Cut(broker, "://"); hasScheme {
			broker = address
		}
		if host, port, err := net.SplitHostPort(broker); err != nil || host == "" || port == "" {
			return nil, fmt.Errorf("%sbroker.list holds %q: want host:port", prefix, broker)
		}
		brokers = append(brokers, broker)
	}
	return brokers, nil
}

func parseSubset(list string) (subset [][2]int, err error) {
	if strings.TrimSpace(list) == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%spartition.ids holds %q: want a number or a range such as 4-7", prefix, item)
		}
		subset = append(subset, [2]int{first, last})
	}
	return subset, nil
}

func (c *config) consumes(partition int) bool {
	for _, span := range c.subset {
		if span[0] <= partition && partition <= span[1] {
			return true
		}
	}
	return c.subset == nil
}

func (c *config) parseSecurity(client map[string]string) (err error) {
	protocol := strings.ToUpper(cmp.Or(client["security.protocol"], "PLAINTEXT"))
	transport, hasSASL := strings.CutPrefix(protocol, "SASL_")
	if transport != "PLAINTEXT" && transport != "SSL" {
		return fmt.Errorf("security.protocol is %q: want PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", protocol)
	}
	if hasSASL {
		if c.sasl, err = parseSASL(client); err != nil {
			return err
		}
	}
	if transport == "SSL" {
		c.tls = client
		_, err = javatls.Config(client)
	}
	return err
}

func (c *config) isolationLevel() int8 {
	if c.readCommitted {
		return 1
	}
	return 0
}
