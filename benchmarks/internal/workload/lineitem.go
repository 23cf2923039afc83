package workload

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// This file follows clauses 4.2.3, 2.4.1.3 and 2.4.6.3 of the TPC-H specification, by the Transaction Processing
// Performance Council. The README lists where it departs from them.

var lineitemColumns = []Column{
	{Name: "l_orderkey", Type: "LONG", Raw: true},
	{Name: "l_partkey", Type: "LONG", Raw: true},
	{Name: "l_suppkey", Type: "LONG", Raw: true},
	{Name: "l_linenumber", Type: "INT"},
	{Name: "l_quantity", Type: "INT", Metric: true, Raw: true},
	{Name: "l_extendedprice", Type: "DOUBLE", Metric: true, Raw: true},
	{Name: "l_discount", Type: "DOUBLE", Metric: true, Raw: true},
	{Name: "l_tax", Type: "DOUBLE", Metric: true, Raw: true},
	{Name: "l_returnflag", Type: "STRING"},
	{Name: "l_linestatus", Type: "STRING"},
	{Name: "l_shipdate", Type: "INT"},
	{Name: "l_commitdate", Type: "INT"},
	{Name: "l_receiptdate", Type: "INT"},
	{Name: "l_shipinstruct", Type: "STRING"},
	{Name: "l_shipmode", Type: "STRING"},
	{Name: "l_comment", Type: "STRING", Raw: true},
}

var (
	startDate   = epochDay(1992, 1, 1)
	currentDate = epochDay(1995, 6, 17)
	endDate     = epochDay(1998, 12, 31)

	returnFlags  = []string{"R", "A"}
	instructions = []string{"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}
	shipModes    = []string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}
	commentWords = strings.Fields("crates pallets barrels parcels drums arrive wait leave settle travel " +
		"early late sealed dented spare heavy beside under behind near the dock gate ramp yard")
)

func epochDay(year int64, month time.Month, dayOfMonth int) int64 {
	return time.Date(int(year), month, dayOfMonth, 0, 0, 0, 0, time.UTC).UnixMilli() / day
}

type warehouse struct {
	seed             uint64
	parts, suppliers int64
	// prose is the text from which comments are cut.
	prose string
}

// Lineitem returns TPC-H's LINEITEM table. Six million rows are scale factor 1.
func Lineitem(seed uint64, rows int64) *Table {
	var prose strings.Builder
	for r := random(seed); prose.Len() < 1<<20; {
		prose.WriteString(r.pick(commentWords) + "_") // engines differ on a space at the end of a cell
	}
	w := warehouse{seed: seed, parts: max(1, rows/30), suppliers: max(1, rows/600), prose: prose.String()}
	table := &Table{Rows: rows, Columns: lineitemColumns, kind: "lineitem", seed: seed, row: w.row, parameters: lineitemParameters}
	return table.named()
}

// locate returns the order of row n, and its line number. An order has 1 to 7 lines. Each run of seven orders has
// every size once, in random order, so a row can be found without making those before it.
func (w warehouse) locate(n int64) (order, line int64) {
	const runRows = 1 + 2 + 3 + 4 + 5 + 6 + 7
	sizes := [...]int64{1, 2, 3, 4, 5, 6, 7}
	r := newRandom(w.seed, forOrderSizes, n/runRows)
	for i, line := int64(0), n%runRows; ; i++ {
		j := r.between(i, 6)
		sizes[i], sizes[j] = sizes[j], sizes[i]
		if line < sizes[i] {
			return n/runRows*7 + i, line + 1
		}
		line -= sizes[i]
	}
}

func (w warehouse) row(e *encoder, n int64) {
	order, line := w.locate(n)
	ofOrder, r := newRandom(w.seed, forOrder, order), newRandom(w.seed, forRow, n)
	ordered := ofOrder.between(startDate, endDate-151)
	shipped := ordered + r.between(1, 121)
	received := shipped + r.between(1, 30)
	part, quantity := r.between(1, w.parts), r.between(1, 50)
	retailCents := 90000 + part/10%20001 + 100*(part%1000)
	returnFlag, lineStatus := "N", "F"
	if received <= currentDate {
		returnFlag = r.pick(returnFlags)
	}
	if shipped > currentDate {
		lineStatus = "O"
	}
	comment := w.prose[r.between(0, int64(len(w.prose))-43):][:r.between(10, 43)]

	e.number(order/8*32 + order%8 + 1) // only the first 8 of every 32 keys are used
	e.number(part)
	e.number((part+r.between(0, 3)*(w.suppliers/4+(part-1)/w.suppliers))%w.suppliers + 1)
	e.number(line)
	e.number(quantity)
	e.decimal(quantity*retailCents, 100)
	e.decimal(r.between(0, 10), 100)
	e.decimal(r.between(0, 8), 100)
	e.text(returnFlag)
	e.text(lineStatus)
	e.number(shipped)
	e.number(ordered + r.between(30, 90))
	e.number(received)
	e.text(r.pick(instructions))
	e.text(r.pick(shipModes))
	e.text(comment)
}

func lineitemParameters(r *random) []string {
	year, discount := r.between(1993, 1997), r.between(2, 9)
	text := func(n int64) string { return strconv.FormatInt(n, 10) }
	return []string{
		"{last_shipdate}", text(epochDay(1998, 12, 1) - r.between(60, 120)),
		"{year}", text(epochDay(year, 1, 1)),
		"{year_later}", text(epochDay(year+1, 1, 1)),
		"{least_discount}", fmt.Sprintf("0.%02d", discount-1),
		"{most_discount}", fmt.Sprintf("0.%02d", discount+1),
		"{quantity}", text(r.between(24, 25)),
	}
}
