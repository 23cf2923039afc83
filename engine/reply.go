package engine

import (
	"strconv"

	"github.com/gamaydb/gamay/engine/output"
)

func (r *Reply) table() output.Table {
	return output.Table{Columns: r.columns, Labels: r.labels, Zone: r.zone}
}

// AppendJSON appends, in Pinot's shape, the reply to a request that had no Output.
func (r *Reply) AppendJSON(dst []byte) []byte {
	if r.columns == nil {
		return r.AppendSummary(append(dst, '{'))
	}
	var encoder output.Encoder
	dst = encoder.AppendHead(dst, r.table())
	head := len(dst)
	for row := 0; row < r.rows.Len(); {
		dst, row = encoder.AppendRows(dst, r.rows, row)
	}
	if len(dst) > head {
		dst = append(dst[:head], encoder.First(dst[head:])...)
	}
	return r.AppendSummary(encoder.AppendEnd(dst))
}

// AppendSummary appends the members of Pinot's reply that follow its table, and the closing brace.
func (r *Reply) AppendSummary(dst []byte) []byte {
	dst = output.AppendList(append(dst, `"exceptions":`...), len(r.Exceptions), func(dst []byte, i int) []byte {
		return appendException(dst, r.Exceptions[i])
	})
	dst = strconv.AppendBool(append(dst, `,"partialResult":`...), len(r.Exceptions) > 0)
	if len(r.Warnings) > 0 {
		dst = appendStrings(append(dst, `,"warnings":`...), r.Warnings)
	}
	if r.roles != nil {
		dst = output.AppendList(append(dst, `,"columnRoles":`...), len(r.roles), func(dst []byte, i int) []byte {
			return output.AppendString(dst, r.roles[i].String())
		})
	}
	dst = r.stages.appendTo(r.appendCounts(dst))
	dst = append(strconv.AppendUint(append(dst, `,"requestId":"`...), r.info.ID, 10), `","clientRequestId":`...)
	if r.info.ClientID == "" {
		dst = append(dst, "null"...)
	} else {
		dst = output.AppendString(dst, r.info.ClientID)
	}
	dst = output.AppendString(append(dst, `,"brokerId":`...), r.node)
	dst = appendStrings(append(dst, `,"tablesQueried":`...), r.info.Tables)
	dst = strconv.AppendBool(append(dst, `,"rlsFiltersApplied":`...), r.filtered)
	return append(r.appendTrace(append(dst, `,"traceInfo":`...)), constantFields...)
}

func appendException(dst []byte, e *Exception) []byte {
	dst = strconv.AppendInt(append(dst, `{"errorCode":`...), int64(e.Code), 10)
	dst = output.AppendString(append(dst, `,"message":`...), e.Error())
	if e.Pos.Line > 0 {
		dst = strconv.AppendInt(append(dst, `,"line":`...), int64(e.Pos.Line), 10)
		dst = strconv.AppendInt(append(dst, `,"column":`...), int64(e.Pos.Column), 10)
	}
	return append(dst, '}')
}

// constantFields are those of Pinot's that report what never happens here, or that is not measured.
const constantFields = `,"numGroupsLimitReached":false,"numGroupsWarningLimitReached":false,"groupsTrimmed":false,` +
	`"numSegmentsPrunedInvalid":0,"pools":[-1],` +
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
		{"numRowsResultSet", r.rowCount.Load()},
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
		dst = output.AppendString(append(output.AppendString(dst, strconv.Itoa(i+1)+" "+traced.Operator), ':'), traced.Summary)
	}
	return append(dst, '}')
}

func appendStrings(dst []byte, texts []string) []byte {
	return output.AppendList(dst, len(texts), func(dst []byte, i int) []byte { return output.AppendString(dst, texts[i]) })
}
