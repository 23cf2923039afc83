package live

import (
	"errors"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gamaydb/gamay/ingest/keys"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/metrics"
)

// counters are a table's metrics that only rise. Where Pinot has the same one, it has Pinot's name.
type counters struct {
	rows, filtered, rejected, tombstones, trimmed, nulled counter
	failures, losses, buildFailures, quarantined          counter
	duplicates, outOfOrder, implausible                   counter
	coldFetches, coldFailures                             counter

	table    *tableName
	families []*prometheus.CounterVec
}

// counter counts under the name that its table has at the time.
type counter struct {
	family *prometheus.CounterVec
	table  *tableName
}

func (c counter) Inc() { c.Add(1) }

func (c counter) Add(n float64) {
	if n != 0 {
		c.family.WithLabelValues(c.table.String()).Add(n)
	}
}

func newCounters(registry *metrics.Registry, table *tableName) counters {
	c := counters{table: table}
	add := func(name, help string) counter {
		family := registry.Counter(name, help, "table")
		c.families = append(c.families, family)
		return counter{family, table}
	}
	c.rows = add("realtimeRowsConsumed", "Rows stored from the stream.")
	c.filtered = add("realtimeRowsFiltered", "Rows that the table's filter dropped.")
	c.rejected = add("invalidRealtimeRowsDropped", "Messages that could not be turned into rows.")
	c.tombstones = add("realtimeTombstonesSkipped", "Messages without a value.")
	c.trimmed = add("realtimeValuesTrimmed", "Values cut or replaced because of maxLength.")
	c.nulled = add("rowsWithErrors", "Values stored as null under continueOnError.")
	c.failures = add("realtimeConsumptionExceptions", "Times that a consumer failed and had to start again.")
	c.losses = add("streamDataLoss", "Ranges of messages that expired before they were read.")
	c.buildFailures = add("segmentBuildFailure", "Builds that failed.")
	c.quarantined = add("segmentsQuarantined", "Segment files that were found damaged.")
	c.coldFetches = add("coldFetches", "Files of cold segments that were fetched, or tried for.")
	c.coldFailures = add("coldFetchFailures", "Files of cold segments that could not be fetched.")
	c.duplicates = add("realtimeDedupDropped", "Rows dropped because their key was known.")
	c.outOfOrder = add("upsertOutOfOrder", "Rows that were older than their key's newest.")
	c.implausible = add("keyTimesInTheFuture", "Rows whose time lay too far ahead to move a TTL.")
	c.show()
	return c
}

// show has the counters listed before they first rise.
func (c *counters) show() {
	for _, family := range c.families {
		family.WithLabelValues(c.table.String())
	}
}

func (c *counters) addPipeline(counts pipeline.Counts) {
	c.filtered.Add(float64(counts.Filtered))
	c.trimmed.Add(float64(counts.Trimmed))
	c.nulled.Add(float64(counts.Nulled))
}

func (c *counters) addKeys(outcome keys.Outcome) {
	c.duplicates.Add(float64(outcome.Duplicates))
	c.outOfOrder.Add(float64(outcome.OutOfOrder))
	c.implausible.Add(float64(outcome.Implausible))
}

func (c *counters) remove() {
	for _, family := range c.families {
		family.DeleteLabelValues(c.table.String())
	}
}

func (h *Host) registerGauges() {
	registry := h.options.Metrics
	ofHost := func(name, help string, value func() int64) {
		registry.GaugeFunc(name, help, nil, func(emit metrics.Emit) { emit(float64(value())) })
	}
	ofHost("llcSimultaneousSegmentBuilds", "Segments being built.", func() int64 { return int64(len(h.builds)) })
	ofHost("realtimeMemoryBytes", "Bytes held by consumed rows that are not yet built.", h.memory.used)
	ofHost("coldCacheBytes", "Disk taken by the files of cold segments.", h.coldFiles.Used)
	ofHost("coldCacheLimitBytes", "Disk that the files of cold segments may take.", h.coldFiles.Limit)

	ofPartition := func(name, help string, value func(*Progress) int64) {
		registry.GaugeFunc(name, help, []string{"table", "partition"}, func(emit metrics.Emit) {
			for _, t := range h.Tables() {
				for _, p := range t.progressOrPaused() {
					emit(float64(value(&p)), t.name.String(), strconv.Itoa(p.Partition))
				}
			}
		})
	}
	ofPartition("llcPartitionConsuming", "1 while messages are being read.", func(p *Progress) int64 { return oneIf(p.Running) })
	ofPartition("realtimePartitionUnhealthy", "1 while a failure holds the partition back, or it rejects nearly all messages.",
		func(p *Progress) int64 { return oneIf(p.Problem != nil) })
	ofPartition("realtimePartitionUnrecoverable", "1 while a lost segment waits for an operator.",
		func(p *Progress) int64 { return oneIf(errors.Is(p.Problem, errUnrecoverable)) })
	ofPartition("realtimeIngestionOffsetLag", "Messages that wait to be read.", func(p *Progress) int64 { return p.Lag })
	ofPartition("realtimeIngestionDelayMs", "Age of the last message read, or in a pause of the first that waits; 0 when caught up.",
		func(p *Progress) int64 { return p.Delay.Milliseconds() })
	ofPartition("prevSegmentWaitTimeMs", "How long the open segment waited for earlier ones to load.",
		func(p *Progress) int64 { return p.earlierWait.Milliseconds() })
	ofPartition("consumerLockWaitTimeMs", "How long the open segment waited for the permit to consume.",
		func(p *Progress) int64 { return p.permitWait.Milliseconds() })

	ofTable := func(name, help string, applies func(*config.Table) bool, value func(*Table) int64) {
		registry.GaugeFunc(name, help, []string{"table"}, func(emit metrics.Emit) {
			for _, t := range h.Tables() {
				if applies(t.currentSpec().Config) {
					emit(float64(value(t)), t.name.String())
				}
			}
		})
	}
	keyCount := func(t *Table) int64 { return t.sumOverKeys((*keys.Index).Len) }
	ofTable("upsertPrimaryKeysCount", "Keys held for upsert.", func(c *config.Table) bool { return c.Upsert != nil }, keyCount)
	ofTable("dedupPrimaryKeysCount", "Keys held for dedup.", func(c *config.Table) bool { return c.Dedup != nil }, keyCount)
	ofTable("primaryKeysBytes", "Memory held for upsert or dedup.", (*config.Table).Keyed,
		func(t *Table) int64 { return t.sumOverKeys((*keys.Index).Size) })
	ofTable("pauselessConsumptionEnabled", "1 if a segment's successor starts before its file is built.",
		func(c *config.Table) bool { return c.Stream != nil },
		func(t *Table) int64 { return oneIf(t.currentSpec().Config.Stream.Pauseless) })
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
