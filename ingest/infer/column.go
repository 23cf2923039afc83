package infer

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/decode"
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
	timeUnit   timefmt.Unit
	usualTimes bool // all of its times pass a table's time check
	renamed    bool // the field's name does not lead to the column's, so a transform must
}

// chooseType returns the narrowest type that loses nothing, and a remark if the user may expect another. bareNumbers
// says that the files have numbers without quotes.
func (c *column) chooseType(bareNumbers bool) (t format.Type, remark string) {
	n, name := c.counts, c.words()
	onlyDates := !c.declared.Multi && n[instant] > 0 && n[text]+n[missing] == 0
	if t := c.declared.Type; t != 0 && (t != format.String || !onlyDates) {
		return t, ""
	}
	if datePartWords.MatchString(name) || c.spellings.origins[decode.Folder] && !idWords.MatchString(name) {
		n[whole], n[padded] = n[whole]+n[padded], 0
	}
	numbers, codes, words := n[whole]+n[single]+n[double]+n[decimal], n[code]+n[padded], n[text]
	present := numbers + codes + words + n[boolean] + n[instant] + n[binary] + n[document]
	example := c.examples[text]
	fewWords := words <= max(1, present/20) && 2*words < present && !idWords.MatchString(name)
	if words > 0 && fewWords && (numbers+words == present || n[instant]+words == present) {
		present -= words
		remark = fmt.Sprintf("%d of its %d values, such as %.60q, do not fit; --null reads one such text as null, "+
			"and --max-errors leaves out their rows", words, present+words, example)
	}
	switch {
	case c.values == 0:
		return format.String, "it has no values"
	case present == 0 || codes > 0 && n[document] == 0:
		return format.String, ""
	case n[document] > 0 && words == 0:
		return format.JSON, ""
	case n[boolean] == present:
		return format.Boolean, ""
	case n[instant] == present && c.micros:
		return format.TimestampMicros, remark
	case n[instant] == present:
		return format.Timestamp, remark
	case n[binary] == present:
		return format.Bytes, ""
	case numbers == present:
		t, doubt := c.numberType(n[whole] == present, n[single] == present, bareNumbers)
		return t, cmp.Or(doubt, remark)
	case words == 0:
		return format.String, "its values are of several kinds"
	case 2*max(numbers, n[instant]) >= present || dressedNumber.MatchString(example):
		return format.String, fmt.Sprintf("%d of its %d values, such as %.60q, are text", words, present, example)
	}
	return format.String, ""
}

// numberType keeps numbers as text if their spelling means something.
func (c *column) numberType(allWhole, allSingle, bareNumbers bool) (t format.Type, remark string) {
	s, isID := &c.spellings, idWords.MatchString(c.words())
	merges := s.zeroEnded != "" && c.sample.has(strings.TrimSuffix(s.zeroEnded, "0"))
	// Some programs quote every cell, so quotes say "text" only beside numbers without them.
	versions := isID || !s.origins[decode.Bare] && (merges || bareNumbers && s.oneDecimal)
	switch {
	case utf8.RuneCountInString(s.currencies) > 1:
		return format.String, "its amounts have several currencies: " + s.currencies
	case isID && (s.signed || s.listLike != "" && !s.separated):
		return format.String, ""
	case versions && s.zeroEnded != "":
		return format.String, fmt.Sprintf("as a number, %q would lose its last digit", s.zeroEnded)
	case allWhole:
		return format.Long, ""
	case allSingle:
		return format.Float, ""
	case c.counts[decimal] > 0 || !c.numbers.within(-1<<53, 1<<53):
		return format.BigDecimal, ""
	case merges:
		return format.Double, "some of its values differ only by a last zero, as 3.1 and 3.10 do, and become one"
	}
	return format.Double, ""
}

var (
	// dressedNumber matches a number that JSON has in quotes, or one with a unit.
	dressedNumber = regexp.MustCompile(`^-?(\pL{0,2}\p{Sc} ?)?\d[\d,]*(\.\d+)?(\pZ?[%\p{Sc}]|\pZ[\pL°/]{1,4})?$`)
	wordStart     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	timeWords     = regexp.MustCompile(`time|date|stamp|epoch|created|updated|(^|_)(ts|at|dt|day|days|when)(_|$)`)
	dayWords      = regexp.MustCompile(`date|stamp|created|updated|(^|_)(at|day|time)$`)
	// eventWords are the likeliest names for the time of the row itself.
	eventWords    = regexp.MustCompile(`^(ts|time|timestamp|date|datetime|(event|created)(_?(time|timestamp|ts|date|at))?)$`)
	idWords       = regexp.MustCompile(`(^|_)(ids?|key|code|no|number|zip|postcode|phone|version|release)$`)
	datePartWords = regexp.MustCompile(`(^|_)(quarter|month|week|day|hour|minute|second)$`)
	labelWords    = regexp.MustCompile(`(^|_)(status|year|port|type)$|` + idWords.String() + "|" + datePartWords.String())
)

// words returns a column's name in lower case, with underscores between its words.
func (c *column) words() string {
	return strings.ToLower(wordStart.ReplaceAllString(c.name, "${1}_${2}"))
}

var timeUnits = map[format.Type]timefmt.Unit{
	format.Date: timefmt.Days, format.Timestamp: timefmt.Milliseconds, format.TimestampMicros: timefmt.Microseconds,
}

func (c *column) chooseRole(isTime bool) {
	switch {
	case c.multi:
	case timeUnits[c.kind] != 0:
		c.role, c.timeFormat, c.timeUnit = format.DateTime, "TIMESTAMP", timeUnits[c.kind]
		c.usualTimes = pipeline.IsUsualTime(c.instants.least) && pipeline.IsUsualTime(c.instants.greatest)
	case (c.kind == format.Long || c.kind == format.Int) && (isTime || timeWords.MatchString(c.words())) && c.findCountFormat(isTime):
		c.role, c.usualTimes = format.DateTime, true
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

// findCountFormat looks for the format in which all of the column's whole numbers are times from 1990 to 2070.
func (c *column) findCountFormat(isTime bool) (found bool) {
	from, to := time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), time.Date(2070, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	units := []timefmt.Unit{timefmt.Seconds, timefmt.Milliseconds, timefmt.Microseconds, timefmt.Nanoseconds}
	if isTime || strings.Contains(c.words(), "epoch") { // small numbers are more often durations
		units = append(units, timefmt.Hours, timefmt.Days)
	}
	for _, unit := range units {
		if c.numbers.set && c.numbers.within(timefmt.Milliseconds.Convert(from, unit), timefmt.Milliseconds.Convert(to, unit)) {
			c.timeFormat, c.timeUnit = "1:"+unit.String()+":EPOCH", unit
			return true
		}
	}
	c.timeFormat, c.timeUnit = "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", timefmt.Days
	return isDay(c.numbers.least) && isDay(c.numbers.greatest) && c.numbers.within(1990_01_01, 2069_12_31)
}

func isDay(digits int64) bool {
	_, err := time.Parse("20060102", fmt.Sprint(digits))
	return err == nil
}

// sqlName turns a header such as "Unit price (€)" into a name that needs no quotes: Unit_price.
func sqlName(source string) string {
	parts := strings.FieldsFunc(source, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.Nd, unicode.M) })
	return strings.Join(parts, "_")
}
