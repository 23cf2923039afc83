package engine

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/jsonstring"
)

// encodedSize returns about how long the rows are as JSON.
func (r *Reply) encodedSize() (bytes int) {
	for _, v := range r.rows {
		bytes += 16 * v.Elements()
		for _, text := range v.Texts {
			bytes += len(text)
		}
	}
	return bytes
}

// AppendJSON appends the reply in Pinot's shape.
func (r *Reply) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	if r.columns != nil {
		dst = r.appendTable(dst)
	}
	dst = appendList(append(dst, `"exceptions":`...), len(r.Exceptions), func(dst []byte, i int) []byte {
		dst = strconv.AppendInt(append(dst, `{"errorCode":`...), int64(r.Exceptions[i].Code), 10)
		return append(appendString(append(dst, `,"message":`...), r.Exceptions[i].Error()), '}')
	})
	dst = strconv.AppendBool(append(dst, `,"partialResult":`...), len(r.Exceptions) > 0)
	if len(r.Warnings) > 0 {
		dst = appendStrings(append(dst, `,"warnings":`...), r.Warnings)
	}
	dst = r.appendCounts(dst)
	dst = append(strconv.AppendUint(append(dst, `,"requestId":"`...), r.info.ID, 10), `","clientRequestId":`...)
	if r.info.ClientID == "" {
		dst = append(dst, "null"...)
	} else {
		dst = appendString(dst, r.info.ClientID)
	}
	dst = appendString(append(dst, `,"brokerId":`...), r.node)
	dst = appendStrings(append(dst, `,"tablesQueried":`...), r.info.Tables)
	return append(r.appendTrace(append(dst, `,"traceInfo":`...)), constantFields...)
}

// constantFields are those of Pinot's that report what never happens here, or that is not measured.
const constantFields = `,"numGroupsLimitReached":false,"numGroupsWarningLimitReached":false,"groupsTrimmed":false,` +
	`"rlsFiltersApplied":false,"numSegmentsPrunedInvalid":0,"pools":[-1],` +
	`"offlineSystemActivitiesCpuTimeNs":0,"realtimeSystemActivitiesCpuTimeNs":0,` +
	`"offlineResponseSerializationCpuTimeNs":0,"realtimeResponseSerializationCpuTimeNs":0,` +
	`"offlineThreadCpuTimeNs":0,"realtimeThreadCpuTimeNs":0,"offlineTotalCpuTimeNs":0,"realtimeTotalCpuTimeNs":0,` +
	`"offlineThreadMemAllocatedBytes":0,"realtimeThreadMemAllocatedBytes":0,` +
	`"offlineResponseSerMemAllocatedBytes":0,"realtimeResponseSerMemAllocatedBytes":0,` +
	`"offlineTotalMemAllocatedBytes":0,"realtimeTotalMemAllocatedBytes":0}`

func (r *Reply) appendCounts(dst []byte) []byte {
	var empty, matchAll int
	if e := r.explanation; e != nil {
		empty, matchAll = e.EmptySegments, e.MatchAllSegments
	}
	s := &r.stats
	for _, count := range [...]struct {
		name  string
		value int64
	}{
		{"numRowsResultSet", int64(r.rows.Len())},
		{"timeUsedMs", r.info.Elapsed.Milliseconds()},
		{"brokerReduceTimeMs", r.reduceTime.Milliseconds()},
		{"numServersQueried", int64(r.serversQueried)},
		{"numServersResponded", int64(r.serversResponded)},
		{"numDocsScanned", s.Docs},
		{"totalDocs", s.TotalDocs},
		{"numEntriesScannedInFilter", s.EntriesInFilter},
		{"numEntriesScannedPostFilter", s.EntriesPostFilter},
		{"numSegmentsQueried", s.Queried},
		{"numSegmentsProcessed", s.Processed},
		{"numSegmentsMatched", s.Matched},
		{"numConsumingSegmentsQueried", s.ConsumingQueried},
		{"numConsumingSegmentsProcessed", s.ConsumingProcessed},
		{"numConsumingSegmentsMatched", s.ConsumingMatched},
		{"minConsumingFreshnessTimeMs", s.Freshness},
		{"numSegmentsPrunedByBroker", int64(r.prunedByBroker)},
		{"numSegmentsPrunedByServer", s.PrunedByValue + s.PrunedByLimit},
		{"numSegmentsPrunedByLimit", s.PrunedByLimit},
		{"numSegmentsPrunedByValue", s.PrunedByValue},
		{"explainPlanNumEmptyFilterSegments", int64(empty)},
		{"explainPlanNumMatchAllFilterSegments", int64(matchAll)},
	} {
		dst = strconv.AppendInt(append(append(append(dst, `,"`...), count.name...), `":`...), count.value, 10)
	}
	return dst
}

// appendTrace numbers the operators, since the keys of an object have no order and may not repeat.
func (r *Reply) appendTrace(dst []byte) []byte {
	dst = append(dst, '{')
	for i, traced := range r.trace {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(append(appendString(dst, strconv.Itoa(i+1)+" "+traced.Operator), ':'), traced.Summary)
	}
	return append(dst, '}')
}

func (r *Reply) appendTable(dst []byte) []byte {
	dst = append(dst, `"resultTable":{"dataSchema":{"columnNames":`...)
	dst = appendList(dst, len(r.columns), func(dst []byte, i int) []byte { return appendString(dst, r.columns[i].Name) })
	labels := r.labels
	if labels == nil {
		labels = r.columns
	}
	dst = appendList(append(dst, `,"columnDataTypes":`...), len(r.columns), func(dst []byte, i int) []byte {
		return appendString(dst, scan.TypeName(labels[i].Type, labels[i].Multi))
	})
	rows := r.shownRows()
	dst = appendList(append(dst, `},"rows":`...), r.rows.Len(), func(dst []byte, row int) []byte {
		return appendList(r.stream.drain(dst), len(r.rows), func(dst []byte, i int) []byte { return appendCell(dst, rows[i], row) })
	})
	return append(dst, `},`...)
}

func appendCell(dst []byte, v *vector.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(dst, "null"...)
	case !v.Multi:
		return appendValue(dst, v.Value(row))
	}
	from, to := v.Span(row)
	return appendList(dst, to-from, func(dst []byte, i int) []byte { return appendValue(dst, v.Value(from+i)) })
}

func appendValue(dst []byte, v format.Value) []byte {
	if v.Null {
		return append(dst, "null"...)
	}
	switch v.Type {
	case format.String, format.JSON:
		return appendString(dst, v.Text)
	case format.Int, format.Long, format.Boolean:
		return expr.AppendText(dst, v)
	case format.Float, format.Double:
		if !math.IsInf(v.Float, 0) && !math.IsNaN(v.Float) {
			return expr.AppendText(dst, v)
		}
	}
	return append(expr.AppendText(append(dst, '"'), v), '"')
}

func appendList(dst []byte, n int, item func(dst []byte, i int) []byte) []byte {
	dst = append(dst, '[')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, i)
	}
	return append(dst, ']')
}

func appendStrings(dst []byte, texts []string) []byte {
	return appendList(dst, len(texts), func(dst []byte, i int) []byte { return appendString(dst, texts[i]) })
}

// appendString quotes text, and replaces bytes that are not UTF-8.
func appendString(dst []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	return jsonstring.Append(dst, text)
}
