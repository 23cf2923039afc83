package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func withTasks(tasks string) []byte {
	return []byte(`{"tableName": "t", "tableType": "OFFLINE", "task": {"taskTypeConfigsMap": {` + tasks + `}}}`)
}

func TestLevelsAreReadInOrderOfTheirBuckets(t *testing.T) {
	table, err := ParseTable(withTasks(`"MergeRollupTask": {"schedule": "0 * * * * ?",
		"a.mergeType": "ROLLUP", "a.bucketTimePeriod": "30d", "a.bufferTimePeriod": "2d", "a.maxNumRecordsPerSegment": "100",
		"b.bucketTimePeriod": "1d", "b.maxNumParallelBuckets": "5", "total.aggregationType": "max"}`))
	if err != nil || table.CheckSubmitted() != nil {
		t.Fatal(err, table.CheckSubmitted())
	}
	var got []string
	for _, l := range table.Tasks.Levels {
		got = append(got, fmt.Sprint(l.Name, " ", l.Type, " ", int(l.Bucket/day), int(l.Buffer/day), l.MaxRows, len(l.aggregates)))
	}
	if want := "[b concat 1 1 5000000 0 a rollup 30 2 100 1]"; fmt.Sprint(got) != want {
		t.Errorf("the levels are %v, want %s", got, want)
	}
	if len(table.Unrecognized) != 1 || table.Unrecognized["/task/taskTypeConfigsMap/MergeRollupTask/b.maxNumParallelBuckets"] == nil {
		t.Errorf("unrecognized: %v", table.Unrecognized)
	}
}

// Release 1 stored such configs without reading them, so they must still open.
func TestATaskWithAMistakeIsRefusedOnlyWhenSubmitted(t *testing.T) {
	for cause, tasks := range map[string]string{
		"1d.bucketTimePeriod: \"soon\"":   `"MergeRollupTask": {"1d.bucketTimePeriod": "soon"}`,
		"1d.bucketTimePeriod: must be":    `"MergeRollupTask": {"1d.bucketTimePeriod": "0s"}`,
		"1d.mergeType: \"average\"":       `"MergeRollupTask": {"1d.mergeType": "average"}`,
		"needs the name of a level":       `"MergeRollupTask": {"mergeType": "rollup"}`,
		"total.aggregationType":           `"MergeRollupTask": {"1d.mergeType": "rollup", "total.aggregationType": "median"}`,
		"1d.eraseDimensionValues: is not": `"MergeRollupTask": {"1d.mergeType": "rollup", "1d.eraseDimensionValues": "id"}`,
		"must be at least 1":              `"AutoMergeTask": {"maxNumRecordsPerSegment": 0}`,
	} {
		table, err := ParseTable(withTasks(tasks))
		if err != nil {
			t.Fatal(err)
		}
		if err := table.CheckSubmitted(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v, want %s", tasks, err, cause)
		}
		if len(table.Tasks.Levels) > 0 || table.Tasks.Merge.MaxRows != defaultMergeRows || table.Tasks.Merge.Settle != time.Minute {
			t.Errorf("%s takes effect: %+v", tasks, table.Tasks)
		}
	}
}
