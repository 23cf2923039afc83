package workload

// Keys returns rows that all differ in their column id, for an upsert table.
func Keys(rows int64) *Table {
	columns := []Column{{Name: "id", Type: "LONG"}, {Name: "ts", Type: "LONG"}, {Name: "amount", Type: "INT", Metric: true}}
	row := func(e *encoder, n int64) {
		e.number(n * 7919)
		e.number(logsBegin + n)
		e.number(n % 1000)
	}
	table := &Table{Rows: rows, Columns: columns, TimeColumn: "ts", kind: "keys", row: row}
	return table.named()
}
