package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

func init() {
	register("Time formats", Function{
		Signature: "strftime(time, format)", Returns: "STRING", bind: strftimeCodes.bindPrint,
		Doc:      "Prints a time by `%Y %y %m %d %H %I %M %S %g %f %p %a %A %b %B %j %u %w %U %W %V %G %z %Z %F %T`. `%-d` has no leading zero.",
		Examples: []Example{{"strftime(DATE '2024-03-05', '%a %-d %b, week %V')", "Tue 5 Mar, week 10"}},
	}, Function{
		Signature: "strptime(s, format)", Returns: "TIMESTAMP", bind: strftimeCodes.bindParse,
		Doc:      "Reads a time by the same codes, but for `%f`, `%w`, `%U` and `%W`.",
		Examples: []Example{{"strptime('05/03/2024 10:30', '%d/%m/%Y %H:%M')", "2024-03-05 10:30:00.0"}},
	}, Function{
		Signature: "try_strptime(s, format)", Returns: "TIMESTAMP", bind: func(c *call) *Expr { return c.orNull("strptime") },
		Doc:      "The same, but null for a text that does not fit.",
		Examples: []Example{{"try_strptime('soon', '%d/%m/%Y')", "null"}},
	}, Function{
		Signature: "to_char(time, format)", Returns: "STRING", bind: toCharCodes.bindPrint,
		Doc:      "Prints a time by `YYYY YY IYYY IW ID Q MM DDD DD D HH24 HH12 MI SS MS US AM Month Mon Day Dy`. FM drops padding, and other letters go in double quotes.",
		Examples: []Example{{`to_char(DATE '2024-03-05', 'FMMonth DD, YYYY "Q"Q')`, "March 05, 2024 Q1"}},
	}, Function{
		Signature: "to_date(s, format)", Returns: "DATE", bind: bindToDate,
		Doc:      "Reads a date by the codes of to_char.",
		Examples: []Example{{"to_date('05 Mar 2024', 'DD Mon YYYY')", "2024-03-05"}},
	})
}

// timeCode is a field of a time, as the format of another database spells it.
type timeCode struct {
	code    string
	pattern string // its Joda-Time letters, if it has any
	printed string // an expression of the time a, where those would print it otherwise
}

// timeCodes is a language of formats. A code comes before those that it starts with.
type timeCodes struct {
	codes []timeCode
	// words says that codes are made of letters. They may then be in lower case, and other letters have to be quoted.
	words bool
}

var strftimeCodes = timeCodes{codes: []timeCode{
	{"%Y", "yyyy", ""}, {"%y", "yy", ""}, {"%m", "MM", ""}, {"%-m", "M", ""}, {"%d", "dd", ""}, {"%-d", "d", ""},
	{"%H", "HH", ""}, {"%-H", "H", ""}, {"%I", "hh", ""}, {"%-I", "h", ""}, {"%M", "mm", ""}, {"%S", "ss", ""},
	{"%g", "SSS", ""}, {"%p", "a", ""}, {"%a", "EEE", ""}, {"%A", "EEEE", ""}, {"%b", "MMM", ""}, {"%B", "MMMM", ""},
	{"%j", "DDD", ""}, {"%u", "e", ""}, {"%V", "ww", ""}, {"%G", "xxxx", ""}, {"%z", "ZZ", ""}, {"%Z", "z", ""},
	{"%F", "yyyy-MM-dd", ""}, {"%T", "HH:mm:ss", ""}, {"%%", "%", ""}, {"%w", "", "EXTRACT(DOW FROM a)"},
	{"%U", "", "lpad(((dayOfYear(a) + 6 - EXTRACT(DOW FROM a)) // 7)::VARCHAR, 2, '0')"},
	{"%W", "", "lpad(((dayOfYear(a) + 7 - EXTRACT(ISODOW FROM a)) // 7)::VARCHAR, 2, '0')"},
	{"%f", "", "lpad((EXTRACT(MICROSECOND FROM a) % 1000000)::VARCHAR, 6, '0')"},
}}

var toCharCodes = timeCodes{words: true, codes: []timeCode{
	{"YYYY", "yyyy", ""}, {"IYYY", "xxxx", ""}, {"YY", "yy", ""}, {"IW", "ww", ""}, {"ID", "e", ""}, {"MM", "MM", ""},
	{"FMMM", "M", ""}, {"DDD", "DDD", ""}, {"DD", "dd", ""}, {"FMDD", "d", ""}, {"HH24", "HH", ""}, {"HH12", "hh", ""},
	{"HH", "hh", ""}, {"FMHH24", "H", ""}, {"FMHH12", "h", ""}, {"MI", "mm", ""}, {"SS", "ss", ""}, {"MS", "SSS", ""},
	{"AM", "a", ""}, {"PM", "a", ""}, {"FMMonth", "MMMM", ""}, {"FMDay", "EEEE", ""},
	{"Month", "MMMM", "rpad(toDateTime(a, 'MMMM'), 9)"}, {"MONTH", "MMMM", "upper(rpad(toDateTime(a, 'MMMM'), 9))"},
	{"month", "MMMM", "lower(rpad(toDateTime(a, 'MMMM'), 9))"}, {"Day", "EEEE", "rpad(toDateTime(a, 'EEEE'), 9)"},
	{"DAY", "EEEE", "upper(rpad(toDateTime(a, 'EEEE'), 9))"}, {"day", "EEEE", "lower(rpad(toDateTime(a, 'EEEE'), 9))"},
	{"MON", "MMM", "upper(toDateTime(a, 'MMM'))"}, {"mon", "MMM", "lower(toDateTime(a, 'MMM'))"},
	{"DY", "EEE", "upper(toDateTime(a, 'EEE'))"}, {"dy", "EEE", "lower(toDateTime(a, 'EEE'))"},
	{"am", "a", "lower(toDateTime(a, 'a'))"}, {"pm", "a", "lower(toDateTime(a, 'a'))"}, {"Mon", "MMM", ""},
	{"Dy", "EEE", ""}, {"US", "", "lpad((EXTRACT(MICROSECOND FROM a) % 1000000)::VARCHAR, 6, '0')"},
	{"Q", "", "quarter(a)"}, {"D", "", "EXTRACT(DOW FROM a) + 1"},
}}

// maxTimeFormat is the limit on the bytes of a format.
const maxTimeFormat = 200

// split cuts the second argument into codes. Text becomes one without a name.
func (t timeCodes) split(c *call) (parts []timeCode) {
	rest := c.option(1, "")
	if len(rest) > maxTimeFormat {
		c.failf("a format may have at most %d characters", maxTimeFormat)
	}
	for rest != "" && c.err == nil {
		i := slices.IndexFunc(t.codes, func(known timeCode) bool {
			return strings.HasPrefix(rest, known.code) ||
				t.words && known.printed == "" && known.code == strings.ToUpper(known.code) && strings.HasPrefix(rest, strings.ToLower(known.code))
		})
		text := rest[:1]
		switch {
		case i >= 0:
			parts, rest = append(parts, t.codes[i]), rest[len(t.codes[i].code):]
			continue
		case t.words && text == `"`:
			text, rest, _ = strings.Cut(rest[1:], `"`)
		case t.words && text != "T" && isLetter(text[0]), !t.words && text == "%":
			c.failf("the format has no known code at %.12q", rest)
		default:
			rest = rest[1:]
		}
		if len(parts) == 0 || parts[len(parts)-1].code != "" {
			parts = append(parts, timeCode{})
		}
		parts[len(parts)-1].pattern += text
	}
	return parts
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// letters returns a part as a piece of a Joda-Time pattern.
func (part timeCode) letters() string {
	if part.code != "" {
		return part.pattern
	}
	doubled := strings.ReplaceAll(part.pattern, "'", "''")
	if strings.Trim(doubled, "'") == "" {
		return doubled
	}
	return "'" + doubled + "'"
}

func (t timeCodes) bindPrint(c *call) *Expr {
	x := c.single(0)
	if !x.isTime() && !isText(x.Type) {
		c.failf("argument 1 must be a time, but is a %s", x.Type)
	}
	text, pending := Constant(textValue("")), ""
	flush := func() {
		if pending != "" {
			text, pending = c.expand("a || toDateTime(b, c)", text, x, Constant(textValue(pending))), ""
		}
	}
	for _, part := range t.split(c) {
		if part.printed == "" && (pending == "" || !strings.HasPrefix(part.letters(), pending[len(pending)-1:])) {
			pending += part.letters()
			continue
		}
		flush() // also between runs of one letter, which would merge
		if part.printed == "" {
			pending = part.letters()
		} else {
			text = c.expand("b || ("+part.printed+")::VARCHAR", x, text)
		}
	}
	flush()
	return text
}

// bindParse gives an instant if the format has a zone, and otherwise a reading of a clock.
func (t timeCodes) bindParse(c *call) *Expr {
	var letters strings.Builder
	for _, part := range t.split(c) {
		if part.code != "" && part.pattern == "" {
			c.failf("%s can be printed, but not read", part.code)
		}
		letters.WriteString(part.letters())
	}
	pattern, err := timefmt.Compile(letters.String(), time.UTC)
	c.check(err)
	if err != nil {
		return c.args[0]
	}
	e := c.recountTimes(format.Timestamp, c.part(parseTimes(c.text(0), pattern.Parse)), 1, 1)
	if pattern.WallClock() == nil {
		return e
	}
	return e.withFormat(wallFormat)
}

func bindToDate(c *call) *Expr { return c.retype(toCharCodes.bindParse(c), format.Date) }
