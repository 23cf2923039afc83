package infer

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// column is the decision about one field.
type column struct {
	*field
	name       string
	kind       format.Type
	multi      bool
	role       format.Role
	timeFormat string
	usualTimes bool // all of its times pass a table's time check
	renamed    bool // the field's name does not lead to the column's, so a transform must
}

// chooseType returns the narrowest type that loses nothing. If a few values force text on a column that is otherwise
// something else, doubt says so.
func (p *profile) chooseType() (t format.Type, doubt string) {
	n := &p.counts
	numbers := n[whole] + n[single] + n[double] + n[decimal]
	words := n[text] + n[dressed]
	switch present := numbers + words + n[code] + n[boolean] + n[instant] + n[binary] + n[document]; {
	case present == 0:
		return format.String, ""
	case n[document] > 0 && words == 0:
		return format.JSON, ""
	case n[boolean] == present:
		return format.Boolean, ""
	case n[instant] == present:
		return format.Timestamp, ""
	case n[binary] == present:
		return format.Bytes, ""
	case n[whole] == present:
		return format.Long, ""
	case n[single] == present:
		return format.Float, ""
	case numbers == present && (n[decimal] > 0 || !p.numbers.within(-1<<53, 1<<53)):
		return format.BigDecimal, ""
	case numbers == present:
		return format.Double, ""
	case n[dressed] > 0 && n[code] == 0 && 2*(n[dressed]+numbers) > present:
		return format.String, fmt.Sprintf("its numbers come in quotes or with a unit, such as %.60q", p.examples[dressed])
	case n[text] > 0 && n[code] == 0 && 2*numbers >= present:
		return format.String, fmt.Sprintf("%.60q is not a number, as most of its values are", p.examples[text])
	case n[text] > 0 && 2*n[instant] >= present:
		return format.String, fmt.Sprintf("%.60q is not a date, as most of its values are", p.examples[text])
	case words == 0 && n[code] == 0:
		return format.String, "its values are of several kinds"
	}
	return format.String, ""
}

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	timeWords = regexp.MustCompile(`time|date|stamp|epoch|created|updated|(^|_)(ts|at|dt|day|days|when)(_|$)`)
	dayWords  = regexp.MustCompile(`date|stamp|created|updated|(^|_)(at|day|time)$`)
	// eventWords are the likeliest names for the time of the row itself.
	eventWords = regexp.MustCompile(`^(ts|time|timestamp|date|datetime|(event|created)(_?(time|timestamp|ts|date|at))?)$`)
	labelWords = regexp.MustCompile(`(^|_)(ids?|key|code|status|no|number|zip|postcode|` +
		`year|quarter|month|week|day|hour|version|port|type)$`)
)

// words returns a column's name in lower case, with underscores between its words.
func (c *column) words() string {
	return strings.ToLower(wordStart.ReplaceAllString(c.name, "${1}_${2}"))
}

func (c *column) chooseRole(isTime bool) {
	switch {
	case c.multi:
	case c.kind == format.Timestamp:
		c.role, c.timeFormat = format.DateTime, "1:MILLISECONDS:TIMESTAMP"
		c.usualTimes = pipeline.IsUsualTime(c.instants.least) && pipeline.IsUsualTime(c.instants.greatest)
	case (c.kind == format.Long || c.kind == format.Int) && (isTime || timeWords.MatchString(c.words())) && c.countFormat(isTime) != "":
		c.role, c.timeFormat, c.usualTimes = format.DateTime, c.countFormat(isTime), true
	case c.kind.Numeric() && !labelWords.MatchString(c.words()):
		c.role = format.Metric
	}
}

// unreadTime says what a column of numbers seems to be, if it is named as a time is but cannot be made one.
func (c *column) unreadTime() string {
	if !c.kind.Numeric() || c.role == format.DateTime || !timeWords.MatchString(c.words()) {
		return ""
	}
	switch first, _ := strconv.ParseFloat(cmp.Or(c.examples[double], c.examples[whole]), 64); {
	case first > 30_000 && first < 60_000 && dayWords.MatchString(c.words()):
		return "a spreadsheet's count of days: format its cells as dates and save it again"
	case first > 1e9 && pipeline.IsUsualTime(int64(first)*timefmt.Second) && c.counts[double] > 0:
		return "seconds since 1970 with a fraction: a transform to milliseconds would make it a time"
	}
	return ""
}

// countFormat returns the format in which all of the column's whole numbers are times from 1990 to 2070, if there is one.
func (c *column) countFormat(isTime bool) string {
	from, to := time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), time.Date(2070, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	units := []timefmt.Unit{timefmt.Seconds, timefmt.Milliseconds, timefmt.Microseconds, timefmt.Nanoseconds}
	if isTime || strings.Contains(c.words(), "epoch") { // small numbers are more often durations
		units = append(units, timefmt.Hours, timefmt.Days)
	}
	for _, unit := range units {
		if c.numbers.set && c.numbers.within(timefmt.Milliseconds.Convert(from, unit), timefmt.Milliseconds.Convert(to, unit)) {
			return "1:" + unit.String() + ":EPOCH"
		}
	}
	if isDay(c.numbers.least) && isDay(c.numbers.greatest) && c.numbers.within(1990_01_01, 2069_12_31) {
		return "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd"
	}
	return ""
}

func isDay(digits int64) bool {
	_, err := time.Parse("20060102", fmt.Sprint(digits))
	return err == nil
}

// access is how a column is stored and searched.
type access struct{ raw, inverted, bloom, json bool }

// chooseAccess indexes what a filter could pick few rows by. A column of few values is scanned faster than an index
// is read, and one whose values hardly repeat gains nothing from a dictionary.
func (c *column) chooseAccess() access {
	const enoughToJudge, fewValues, longestID = 500, 16, 64
	s := &c.sample
	switch unique := s.size >= enoughToJudge && 10*len(s.distinct) >= 9*s.size; {
	case c.kind == format.JSON:
		return access{raw: true, json: true}
	case c.role != format.Dimension || c.kind.Kind() == format.KindFloat:
		return access{}
	case unique:
		return access{raw: !c.multi, bloom: s.bytes <= longestID*s.size}
	default:
		return access{inverted: len(s.distinct) > fewValues}
	}
}

// sqlName turns a header such as "Unit price (€)" into a name that needs no quotes: Unit_price.
func sqlName(source string) string {
	parts := strings.FieldsFunc(source, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.Nd, unicode.M) })
	return strings.Join(parts, "_")
}
