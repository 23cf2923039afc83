package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/rollup"
)

// Tasks says how a table's segments are rewritten in the background.
type Tasks struct {
	Merge   Merge
	Compact Compact
	// Levels are those of a MergeRollupTask, from the shortest bucket to the longest.
	Levels []Level
	// Move is the RealtimeToOfflineSegmentsTask, or nil.
	Move *Level
}

// Merge says when small segments are joined.
type Merge struct {
	On bool
	// Settle is how long a new segment is left alone.
	Settle time.Duration
	// MaxRows bounds the merged segment, and MaxInputs the number of those that it is made of.
	MaxRows, MaxInputs int
}

// Compact says when a segment is written again without its dead and deleted rows.
type Compact struct {
	On     bool
	Settle time.Duration
	// Percent and Rows are how many of them it must have at least.
	Percent float64
	Rows    int
	// Configured says that there is an UpsertCompactionTask, whose thresholds hold however few rows are new.
	Configured bool
}

// MergeType says what becomes of the rows that a task brings together.
type MergeType string

// The merge types.
const (
	Concat      MergeType = "concat" // all are kept
	RollUp      MergeType = "rollup" // those with equal dimensions and times become one, with their metrics aggregated
	Deduplicate MergeType = "dedup"  // those that are equal in every column become one
)

// Level is one step of a task that regroups rows by their time.
type Level struct {
	Name string
	Type MergeType
	// Each new segment holds one Bucket of time, once that has been over for Buffer. Round, if set, is what times are
	// rounded down to.
	Bucket, Buffer, Round time.Duration
	MaxRows               int

	aggregates map[string]rollup.Function
}

const (
	defaultSettle    = time.Minute
	defaultMergeRows = 1 << 20
	defaultLevelRows = 5_000_000 // as in Pinot
	maxMergeInputs   = 1000
	// defaultDeadPercent has a compaction write at most seven rows for every three that it drops.
	defaultDeadPercent = 30
)

// readTasks leaves out a task with a mistake, for which only a submitted config is refused: a stored one must open.
func (t *Table) readTasks(root *object) {
	tasks, doc := root.child("task").child("taskTypeConfigsMap"), root.doc
	if tasks.has("PurgeTask") {
		tasks.fail("PurgeTask", "is not supported, and ignoring it would keep rows that are meant to be erased; use DELETE FROM")
	}
	t.Tasks = Tasks{
		Merge:   Merge{On: true, Settle: defaultSettle, MaxRows: defaultMergeRows, MaxInputs: maxMergeInputs},
		Compact: Compact{On: true, Settle: defaultSettle, Percent: defaultDeadPercent, Rows: 1},
	}
	for _, task := range []struct {
		name    string
		applies bool
		read    func(*object)
	}{
		{"AutoMergeTask", true, t.Tasks.readAutomatic},
		{"UpsertCompactionTask", t.Upsert != nil, t.Tasks.readCompaction},
		{"UpsertCompactMergeTask", t.Upsert != nil, t.Tasks.readCompactMerge},
		{"MergeRollupTask", true, t.readLevels},
		{"RealtimeToOfflineSegmentsTask", t.Type == Realtime, t.readMove},
	} {
		if doc.err != nil || !task.applies || !tasks.has(task.name) {
			continue
		}
		before, o := t.Tasks, tasks.child(task.name)
		o.accept("schedule") // tasks run whenever there is work
		task.read(o)
		if doc.err != nil {
			t.Tasks, doc.unsupported, doc.err = before, fmt.Errorf("table config: %w", doc.err), nil
		}
	}
}

func (ts *Tasks) readAutomatic(o *object) {
	on, settle := o.flag("enabled", true), o.period("bufferTimePeriod", defaultSettle)
	ts.Merge.On, ts.Compact.On, ts.Merge.Settle, ts.Compact.Settle = on, on, settle, settle
	ts.Merge.MaxRows = positive(o, "maxNumRecordsPerSegment", defaultMergeRows)
}

func (ts *Tasks) readCompaction(o *object) {
	const percent, count = "invalidRecordsThresholdPercent", "invalidRecordsThresholdCount"
	o.accept("validDocIdsType", "ignoreCrcMismatch") // dead rows always come from a checkpoint of these very files
	ts.Compact.On, ts.Compact.Configured, ts.Compact.Settle = true, true, o.period("bufferTimePeriod", ts.Compact.Settle)
	if o.has(percent) || o.has(count) {
		ts.Compact.Percent, ts.Compact.Rows = o.number(percent, 0), max(1, o.count(count, 1))
	}
	if ts.Compact.Percent > 100 {
		o.fail(percent, "must be from 0 to 100")
	}
}

func (ts *Tasks) readCompactMerge(o *object) {
	ts.Merge.On, ts.Merge.Settle = true, o.period("bufferTimePeriod", ts.Merge.Settle)
	ts.Merge.MaxRows = positive(o, "maxNumRecordsPerSegment", ts.Merge.MaxRows)
	ts.Merge.MaxInputs = min(positive(o, "maxNumSegmentsPerTask", maxMergeInputs), maxMergeInputs)
}

func (t *Table) readLevels(o *object) {
	var levels []Level
	for _, key := range o.keys() {
		name, setting, _ := strings.Cut(key, ".")
		known := slices.ContainsFunc(levels, func(l Level) bool { return l.Name == name })
		if !known && (setting == "mergeType" || strings.HasSuffix(setting, "TimePeriod")) {
			levels = append(levels, t.readLevel(o, name, name+".", day))
		}
	}
	for _, key := range []string{"mergeType", "roundBucketTimePeriod"} {
		if o.has(key) {
			o.fail(key, "needs the name of a level before it, such as 1day.%s", key)
		}
	}
	slices.SortStableFunc(levels, func(a, b Level) int { return cmp.Compare(a.Bucket, b.Bucket) })
	t.Tasks.Levels = levels
}

func (t *Table) readMove(o *object) {
	t.Tasks.Move = new(t.readLevel(o, "", "", 2*day))
	if t.TimeColumn == "" {
		o.fail("bucketTimePeriod", "needs a table with a time column")
	}
}

func (t *Table) readLevel(o *object, name, prefix string, buffer time.Duration) Level {
	mergeType := choice(o, prefix+"collectorType", Concat, Concat, RollUp, Deduplicate) // its name before Pinot 0.8
	level := Level{
		Name:       name,
		Type:       choice(o, prefix+"mergeType", mergeType, Concat, RollUp, Deduplicate),
		Bucket:     o.period(prefix+"bucketTimePeriod", day),
		Buffer:     o.period(prefix+"bufferTimePeriod", buffer),
		Round:      o.period(prefix+"roundBucketTimePeriod", 0),
		MaxRows:    positive(o, prefix+"maxNumRecordsPerSegment", defaultLevelRows),
		aggregates: map[string]rollup.Function{},
	}
	for _, key := range o.keys() {
		column, isAggregate := strings.CutSuffix(key, ".aggregationType")
		if isAggregate && level.Type == RollUp {
			level.aggregates[column] = parsed(o, key, rollup.Sum, rollup.ParseFunction)
		}
	}
	o.refuse(prefix+"eraseDimensionValues", "drop the column, or leave the key out")
	o.refuse(prefix+"timeColumnTransformFunction", "use roundBucketTimePeriod")
	switch {
	case t.Keyed():
		o.fail(prefix+"mergeType", "is not for upsert or dedup tables, whose segments are merged and compacted by their keys")
	case level.Bucket < time.Second:
		o.fail(prefix+"bucketTimePeriod", "must be at least 1s")
	case level.Round > 0 && t.TimeColumn == "":
		o.fail(prefix+"roundBucketTimePeriod", "needs a table with a time column")
	case level.Round > 0 && level.Bucket%level.Round != 0:
		o.fail(prefix+"roundBucketTimePeriod", "must divide bucketTimePeriod")
	}
	return level
}

func positive(o *object, key string, absent int) int {
	n := o.count(key, absent)
	if n == 0 {
		o.fail(key, "must be at least 1")
	}
	return n
}

// Aggregates returns how a rewrite combines the rows that agree in every column that the map lacks, or nil if it keeps
// them all. level is nil for a rewrite that no MergeRollupTask or RealtimeToOfflineSegmentsTask asked for.
func (t *Table) Aggregates(schema *Schema, level *Level) map[string]rollup.Function {
	ingested := t.Rollup(schema)
	switch {
	case level == nil || level.Type == Concat:
		return ingested
	case level.Type == Deduplicate:
		return map[string]rollup.Function{}
	}
	functions := map[string]rollup.Function{}
	for _, field := range t.Columns(schema).Fields {
		if field.Role == format.Metric && rollup.Sum.Check(&field) == nil {
			functions[field.Name] = rollup.Sum
		}
	}
	maps.Copy(functions, ingested)
	maps.Copy(functions, level.aggregates)
	return functions
}

// tasks checks the columns that rollups name.
func (v *validator) tasks(t *Table) {
	levels := t.Tasks.Levels
	if t.Tasks.Move != nil {
		levels = append(slices.Clone(levels), *t.Tasks.Move)
	}
	functions := map[string]rollup.Function{}
	for _, level := range levels {
		maps.Copy(functions, level.aggregates)
		if level.Type == Deduplicate && t.Rollup(v.schema) != nil {
			v.failf("a task with mergeType dedup would drop rows that the table is meant to aggregate")
		}
	}
	for _, column := range slices.Sorted(maps.Keys(functions)) {
		v.column("aggregationType", column,
			need{"one of the metricFieldSpecs", func(f *Field) bool { return f.Role == format.Metric }},
			need{"of a type that this function takes", func(f *Field) bool { return functions[column].Check(&f.Field) == nil }})
	}
}
