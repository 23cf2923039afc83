package decode

import (
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Nested values travel as JSON, where a time is a number of milliseconds. So that a time keeps its own unit and all of
// its digits on the way, it is written with an exponent that marks the unit: 1500 microseconds are 1500E-003. That is
// still the right number of milliseconds, and no float is printed with such an exponent.

var timeMarks = []struct {
	unit     timefmt.Unit
	factor   int64
	exponent string
}{{timefmt.Microseconds, 1, "E-003"}, {timefmt.Nanoseconds, 1, "E-006"}, {timefmt.Days, 864, "E+005"}}

// AppendMember appends v as JSON to a nested value of the record.
func (r *Record) AppendMember(dst []byte, v *Value) []byte {
	if v.Kind == Instant && r.KeepUnits {
		for _, mark := range timeMarks {
			if mark.unit == v.Unit {
				r.hasMarks = true
				return append(strconv.AppendInt(dst, v.Int*mark.factor, 10), mark.exponent...)
			}
		}
	}
	return v.AppendJSON(dst)
}

// unmark turns a Number that AppendMember has marked back into its Instant.
func (v *Value) unmark() {
	for _, mark := range timeMarks {
		digits, marked := strings.CutSuffix(v.Text, mark.exponent)
		if !marked {
			continue
		}
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			*v = Value{Kind: Instant, Unit: mark.unit, Int: n / mark.factor}
		}
	}
}

// TimeForm is a way to write a time as a plain number.
type TimeForm uint8

// The forms.
const (
	WholeMillis TimeForm = iota
	ExactMillis          // with a fraction, if the time has one
	Counts               // of the time's own unit
)

// WithPlainTimes returns a nested value of the record with its times as plain numbers.
func (r *Record) WithPlainTimes(v *Value, form TimeForm) *Value {
	if !r.hasMarks || v.Kind != Nested {
		return v
	}
	s := v.Text
	plain := make([]byte, 0, len(s))
	for i := 0; i < len(s); {
		end := max(numberEnd(s, i), i+1)
		if s[i] == '"' {
			end, _ = skipString(s, i)
		}
		token := Value{Kind: Number, Text: s[i:end]}
		token.unmark()
		switch {
		case token.Kind != Instant:
		case form == Counts:
			token.Kind = Int
		case form == ExactMillis && token.HasFraction():
			places := 3 * int(timefmt.Milliseconds-token.Unit)
			token = Value{Kind: Number, Text: string(format.AppendScaled(nil, token.Int, places))}
		}
		plain, i = token.AppendJSON(plain), end
	}
	return &Value{Kind: Nested, Text: vector.UnsafeText(plain)}
}
