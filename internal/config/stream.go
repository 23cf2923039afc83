package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Stream says where a realtime table's rows come from, and how they are cut into segments.
type Stream struct {
	Type  string // in lower case: kafka, pulsar, kinesis or push
	Topic string
	// Properties is the whole stream map, from which each source reads its own keys.
	Properties map[string]string
	Start      Start
	Decoder    Decoder
	Flush      Flush

	// Pauseless starts the next segment before the last one's bytes are stored.
	Pauseless bool
	// Policy says when a partition may consume while its previous segment is not yet sealed.
	Policy Policy
	// EnforceOrder makes each segment wait until the one before it is on the server.
	EnforceOrder bool
	// AlwaysReingest replays a lost segment even where later segments depend on its rows.
	AlwaysReingest bool
	// StopOnDecodeError halts a partition at a bad message rather than drop it.
	StopOnDecodeError bool
	// PushLogBytes is the most that a push log may hold, or 0 for its default.
	PushLogBytes int64
}

// Start says where a new table begins to read. At most one field is set; if none is, it begins at the end.
type Start struct {
	Smallest bool
	Ago      time.Duration
	At       time.Time
}

func parseStart(text string) (Start, error) {
	switch strings.ToLower(text) {
	case "smallest", "earliest", "trim_horizon", "at_sequence_number", "after_sequence_number":
		return Start{Smallest: true}, nil
	case "largest", "latest":
		return Start{}, nil
	}
	if ago, err := ParsePeriod(text); err == nil {
		return Start{Ago: ago}, nil
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return Start{At: at}, nil
	}
	return Start{}, fmt.Errorf("%q is not smallest, largest, a period such as 2d or an instant such as 2024-01-31T00:00:00Z", text)
}

// CheckStart refuses a start that has two meanings. Pinot reads a Kinesis stream from its oldest record whatever the
// config says, and a config for Pinot is known by its consumer factory.
func (s *Stream) CheckStart() error {
	const factory = "stream.kinesis.consumer.factory.class.name"
	if s.Type != "kinesis" || s.Start.Smallest || s.Properties[factory] == "" {
		return nil
	}
	return fmt.Errorf("table config: shardIteratorType or auto.offset.reset asks for a later start, but Pinot ignores both "+
		"and reads Kinesis from its oldest record: remove them to do as Pinot does, or remove %s to start where they say", factory)
}

// Flush holds the thresholds that end a consuming segment. Exactly one of Rows, SegmentRows and SegmentBytes is set.
type Flush struct {
	Rows         int   // to be divided by the partitions that a server consumes
	SegmentRows  int   // used as it is
	SegmentBytes int64 // the size that the row threshold is tuned toward, starting from InitialRows
	InitialRows  int
	Variance     float64       // the fraction by which tuned thresholds are spread
	Time         time.Duration // since the segment was created
	Idle         time.Duration // since its last message, or 0 for never
}

// Policy is Pinot's ParallelSegmentConsumptionPolicy.
type Policy string

// The policies.
const (
	AllowAlways         Policy = "ALLOW_ALWAYS"
	AllowDuringBuild    Policy = "ALLOW_DURING_BUILD_ONLY"
	AllowDuringDownload Policy = "ALLOW_DURING_DOWNLOAD_ONLY"
	DisallowAlways      Policy = "DISALLOW_ALWAYS"
)

// DuringBuild reports whether the next segment may consume while this one is built.
func (p Policy) DuringBuild() bool { return p == AllowAlways || p == AllowDuringBuild }

// DuringDownload reports whether the next segment may consume while this one is downloaded.
func (p Policy) DuringDownload() bool { return p == AllowAlways || p == AllowDuringDownload }

const stopKey = "stopOnDecodeError"

func readStream(root *object, t *Table) *Stream {
	section := root.child("ingestionConfig").child("streamIngestionConfig")
	o := root.child("tableIndexConfig").child("streamConfigs")
	switch streams := section.children("streamConfigMaps"); {
	case len(streams) == 1:
		o = streams[0]
	case len(streams) > 1:
		section.fail("streamConfigMaps", "lists %d streams, but a table reads one", len(streams))
	case !o.exists():
		section.fail("streamConfigMaps", "is required in a realtime table")
	}
	s := &Stream{Type: strings.ToLower(o.required("streamType")), Properties: o.peekTexts(), Flush: readFlush(o)}
	prefix := "stream." + s.Type + "."
	s.Topic = o.text(prefix + "topic.name")
	s.Start = parsed(o, "shardIteratorType", Start{Smallest: s.Type == "push" || s.Type == "kinesis"}, parseStart)
	s.Start = parsed(o, prefix+"consumer.prop.auto.offset.reset", s.Start, parseStart)
	s.PushLogBytes = o.size("stream.push.log.max.size")
	s.StopOnDecodeError = o.flag(stopKey, false)
	s.Decoder = readDecoder(o, s)
	s.acceptKeys(o)
	s.readProtocol(section, t)
	return s
}

func (s *Stream) readProtocol(o *object, t *Table) {
	const key = "pauselessConsumptionEnabled"
	s.Pauseless = o.flag(key, t.Dedup == nil && (t.Upsert == nil || !t.Upsert.Partial))
	switch {
	case !s.Pauseless || t.PeerDownload != "":
	case !o.has(key):
		t.PeerDownload = "http"
	case t.Replication > 1:
		o.fail(key, "with several replicas, needs segmentsConfig.peerSegmentDownloadScheme to be http or https")
	}

	s.Policy = AllowAlways
	if t.OrderSensitive() {
		s.Policy = DisallowAlways
		if s.Pauseless {
			s.Policy = AllowDuringBuild
		}
	}
	s.Policy = choice(o, "parallelSegmentConsumptionPolicy", s.Policy, AllowAlways, AllowDuringBuild, AllowDuringDownload, DisallowAlways)
	s.EnforceOrder = o.flag("enforceConsumptionInOrder", false)
	s.AlwaysReingest = choice(o, "disasterRecoveryMode", "DEFAULT", "DEFAULT", "ALWAYS") == "ALWAYS"
}

func readFlush(o *object) Flush {
	const prefix, unset = "realtime.segment.flush.", -1
	flush := Flush{
		InitialRows: cmp.Or(o.count(prefix+"autotune.initialRows", 0), 100_000),
		Variance:    o.number(prefix+"threshold.variance.fraction", 0),
		Time:        cmp.Or(o.period(prefix+"threshold.time", 0), 6*time.Hour),
		Idle:        o.period(prefix+"threshold.idle.time", 0),
	}
	if flush.Variance >= 0.5 {
		o.fail(prefix+"threshold.variance.fraction", "must be below 0.5")
	}
	rows := o.count(prefix+"threshold.rows", o.count(prefix+"threshold.size", unset))
	segmentRows := o.count(prefix+"threshold.segment.rows", 0)
	bytes := cmp.Or(o.size(prefix+"threshold.segment.size"), o.size(prefix+"desired.size"))
	switch {
	case rows > 0:
		flush.Rows = rows
	case segmentRows > 0:
		flush.SegmentRows = segmentRows
	case bytes > 0 || rows == 0:
		flush.SegmentBytes = cmp.Or(bytes, 200<<20)
	default:
		flush.Rows = 5_000_000
	}
	return flush
}

// Warnings returns what is unwise in the config but not wrong.
func (t *Table) Warnings() (warnings []string) {
	if t.Stream != nil && t.Stream.Pauseless && t.PeerDownload == "" {
		warnings = append(warnings, "pauseless consumption without peerSegmentDownloadScheme: set it before adding replicas")
	}
	return warnings
}
