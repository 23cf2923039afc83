package workload

import (
	"fmt"
	"strconv"
	"time"
)

const (
	logsBegin = 1_772_409_600_000 // 2026-03-02T00:00:00Z
	hour      = 3_600_000
	day       = 24 * hour
	week      = 7 * day
	// maxDelay is how far a row's time may lie from its place in the log.
	maxDelay = 1000
)

var logColumns = []Column{
	{Name: "ts", Type: "LONG", Raw: true},
	{Name: "customer", Type: "STRING"},
	{Name: "user_id", Type: "LONG"},
	{Name: "trace_id", Type: "STRING", Raw: true},
	{Name: "service", Type: "STRING"},
	{Name: "build", Type: "STRING"},
	{Name: "site", Type: "STRING"},
	{Name: "verb", Type: "STRING"},
	{Name: "status", Type: "INT"},
	{Name: "message", Type: "STRING"},
	{Name: "duration_ms", Type: "INT", Metric: true, Raw: true},
	{Name: "bytes_in", Type: "INT", Metric: true, Raw: true},
	{Name: "bytes_out", Type: "INT", Metric: true, Raw: true},
	{Name: "charge", Type: "DOUBLE", Metric: true, Raw: true},
}

var (
	sites    = []string{"iad", "fra", "sfo", "lhr", "sin", "nrt", "gru", "syd", "bom", "yyz", "arn", "jnb"}
	verbs    = []string{"GET", "POST", "PUT", "HEAD", "DELETE", "PATCH"}
	failures = []struct {
		status  int64
		message string
	}{
		{404, "no route for path in pool "},
		{429, "rate limit reached for pool "},
		{502, "connection reset by backend "},
		{504, "deadline passed waiting for backend "},
		{401, "token refused by keeper "},
	}

	customerRanks = zipf(3000)
	serviceRanks  = zipf(30)
	siteRanks     = zipf(float64(len(sites)))
	verbRanks     = zipf(float64(len(verbs)))
	failureRanks  = zipf(float64(len(failures)))
	durations     = logNormal(120, 1)
	requestSizes  = logNormal(700, 0.8)
	responseSizes = logNormal(2500, 1.1)
)

// gateway makes the access log of an API gateway.
type gateway struct {
	seed        uint64
	rowsPerWeek int64
}

// Logs returns an access log without indexes. A log of more weeks at the same rate begins with the same rows.
func Logs(seed uint64, rows, weeks int64) *Table {
	g := gateway{seed: seed, rowsPerWeek: max(1, rows/weeks)}
	table := &Table{Rows: rows, Columns: logColumns, TimeColumn: "ts", kind: "logs", seed: seed, row: g.row, parameters: g.parameters}
	return table.named()
}

// LogWeek returns when a week of the log begins, counting from 0.
func LogWeek(n int64) time.Time { return time.UnixMilli(logsBegin + n*week) }

// IndexedLogs returns the same rows as Logs, with the indexes that a dashboard wants.
func IndexedLogs(seed uint64, rows, weeks int64) *Table {
	table := Logs(seed, rows, weeks)
	table.kind = "indexed_logs"
	table.Indexes = Indexes{
		Filters:    []string{"customer", "service", "status", "user_id"},
		Lookups:    []string{"trace_id", "user_id"},
		RollupBy:   []string{"service", "site", "status", "build"},
		RollupSums: []string{"bytes_out", "charge"},
	}
	return table.named()
}

// request is the part of a row that queries look for.
type request struct {
	ts, customer, user int64
	trace              uint64
}

func (g gateway) request(n int64) (request, random) {
	r := newRandom(g.seed, forRow, n)
	// A cubed fraction makes a few users very busy, and leaves most with a handful of rows.
	x := r.next()
	userRank := scale(scale(scale(x, x), x), uint64(g.rowsPerWeek/8+1))
	made := request{
		ts:       logsBegin + n/g.rowsPerWeek*week + n%g.rowsPerWeek*week/g.rowsPerWeek + r.between(0, maxDelay),
		customer: customerRanks.draw(&r),
		user:     int64(scramble(userRank+1) >> 22),
		trace:    r.next(),
	}
	return made, r
}

func (g gateway) row(e *encoder, n int64) {
	request, r := g.request(n)
	e.number(request.ts)
	e.numbered("customer-", request.customer)
	e.number(request.user)
	e.hexadecimal(request.trace)
	e.numbered("service-", serviceRanks.draw(&r))
	e.numbered("b", 100+(request.ts-logsBegin)/(2*day)+r.between(0, 2)) // three builds run at any time
	e.text(sites[siteRanks.draw(&r)])
	e.text(verbs[verbRanks.draw(&r)])
	if r.between(1, 25) > 1 {
		e.number(200)
		e.text("ok")
	} else {
		failure := failures[failureRanks.draw(&r)]
		e.number(failure.status)
		e.numbered(failure.message, r.between(0, 2999))
	}
	duration, sent := durations.draw(&r), responseSizes.draw(&r)
	e.number(duration)
	e.number(requestSizes.draw(&r))
	e.number(sent)
	e.decimal(40*duration+sent/2, 1_000_000)
}

// parameters draws from the first week, so that the same queries suit a log of any length.
func (g gateway) parameters(r *random) []string {
	anyRequest := func() request {
		found, _ := g.request(r.between(0, g.rowsPerWeek-1))
		return found
	}
	// The largest customers hold so many rows that their queries would be scans.
	const largest, tries = 10, 20
	customer := anyRequest().customer
	for i := 0; customer < largest && i < tries; i++ {
		customer = anyRequest().customer
	}
	sought, from := anyRequest(), logsBegin+r.between(0, week-day-maxDelay)
	text := func(n int64) string { return strconv.FormatInt(n, 10) }
	return []string{
		"{customer}", "customer-" + text(customer),
		"{user}", text(sought.user),
		"{trace}", fmt.Sprintf("%016x", sought.trace),
		"{service}", "service-" + text(r.between(2, 14)),
		"{site}", r.pick(sites),
		"{n}", text(r.between(100, 300)),
		"{from}", text(from),
		"{hour_later}", text(from + hour),
		"{day_later}", text(from + day),
	}
}

// FindLogRow returns a filter that keeps row n of Logs, and can skip nearly all others by their time.
func FindLogRow(t *Table, n int64) string {
	values := t.values(n)
	return fmt.Sprintf("ts = %s AND trace_id = '%s'", values["ts"], values["trace_id"])
}
