package spelling

import (
	"errors"
	"testing"
	"time"
)

const ambiguous, refused = "ambiguous", "refused"

func outcome(result string, err error) string {
	switch {
	case errors.As(err, new(*AmbiguityError)):
		return ambiguous
	case err != nil:
		return refused
	}
	return result
}

func TestNumbers(t *testing.T) {
	// By decimal separator: unknown, point, comma, doubtful.
	for text, want := range map[string][4]string{
		"1,234": {ambiguous, "1234", "1.234", ambiguous},
		"1,2":   {"1.2", refused, "1.2", "1.2"},
		"1.234": {"1.234", "1.234", "1234", ambiguous},
	} {
		for i, mark := range []Mark{0, Point, Comma, doubtful} {
			if got := outcome(Style{Decimal: mark}.Number(text)); got != want[i] {
				t.Errorf("%s under %q gave %s, want %s", text, mark, got, want[i])
			}
		}
	}
	for text, want := range map[string]string{
		"12,5": "12.5", "0,125": "0.125", "1.234,5": "1234.5", "1,234.5": "1234.5", "1,234,567": "1234567", "12,34,567": "1234567",
		"1\u00a0234,5": "1234.5", "1'234.50": "1234.50", "(12.5)": "-12.5", "12-": "-12", "\u22123": "-3", "１２": "12", ",5": "0.5",
		"1,5E+3": "1.5E+3", "+7": "7", "1,23,4": refused, "1.2.3": refused, "12 kg": refused, "$5": "5", "-5,5 €": "-5.5", "($ 5)": "-5", "5$5": refused, "$$5": refused, "1e": refused, "-": refused,
		"1 2": refused, "5,": refused,
	} {
		if got := outcome(Style{}.Number(text)); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestDates(t *testing.T) {
	for _, c := range []struct {
		order      Order
		text, want string
	}{
		{"", "2024-01-31", "2024-01-31 00:00:00"},
		{"", "2024-01-31T01:00:00+05:30", "2024-01-30 19:30:00"},
		{"", "2024-01-31 10:00:00 UTC", "2024-01-31 10:00:00"},
		{"", "2024-01-31 10:00:00 +0100", "2024-01-31 09:00:00"},
		{"", "2024/1/5 7:05", "2024-01-05 07:05:00"},
		{"", "31/01/2024 23:59:59", "2024-01-31 23:59:59"},
		{"", "1/31/24 12:30 AM", "2024-01-31 00:30:00"},
		{"", "1/31/2024, 1:05:09\u202fPM", "2024-01-31 13:05:09"},
		{"", "01.02.2024", "2024-02-01 00:00:00"},
		{"", "1/31/50 12:30 PM", "1950-01-31 12:30:00"},
		{"", "1/31/49 13:30 PM", refused},
		{"", "2/2/2024", "2024-02-02 00:00:00"},
		{"", "Wed, 31 Jan 2024 08:00:00 GMT", "2024-01-31 08:00:00"},
		{"", "31/Jan/2024:08:00:00 -0200", "2024-01-31 10:00:00"},
		{"", "September 3rd, 1999", "1999-09-03 00:00:00"},
		{"", "01/02/2024", ambiguous},
		{DayFirst, "01/02/2024", "2024-02-01 00:00:00"},
		{MonthFirst, "01/02/2024", "2024-01-02 00:00:00"},
		{MonthFirst, "31/01/2024", refused},
		{"", "30.02.2024", refused},
		{"", "5 Mayo 2024", refused},
		{"", "2024-01-31 10:00 EST", refused},
		{"", "1.2.33", refused},
	} {
		micros, err := Style{Dates: c.order}.Time(c.text)
		if got := outcome(time.UnixMicro(micros).UTC().Format(time.DateTime), err); got != c.want {
			t.Errorf("%s under %q gave %s, want %s", c.text, c.order, got, c.want)
		}
	}
}

func TestOtherValuesSettleTheStyle(t *testing.T) {
	for _, c := range []struct {
		columns    [][]string
		semicolons bool
		want       Style
	}{
		{[][]string{{"1.234", "n/a", "12,5"}, {"01/02/2024", "13/02/2024"}}, false, Style{Decimal: Comma, Dates: DayFirst}},
		{[][]string{{"1,234"}, {"0.5"}, {"2/13/2024"}}, true, Style{Decimal: Point, Dates: MonthFirst}},
		{[][]string{{"1.234", "17"}}, true, Style{Decimal: doubtful, commasSettled: true}},
		{[][]string{{"1.5"}, {"1,5"}, {"13/1/2024"}, {"1/13/2024"}}, false, Style{Decimal: doubtful}},
		{[][]string{{"1,2", "one, two"}, {"192.168.100.200"}}, false, Style{}},
	} {
		surveys := make([]Survey, len(c.columns))
		for i, values := range c.columns {
			for _, value := range values {
				surveys[i].Add(value)
			}
		}
		if got := (Style{}).Complete(surveys, c.semicolons); got != c.want {
			t.Errorf("%q gave %+v, want %+v", c.columns, got, c.want)
		}
	}
}
