// Package spelling reads numbers, dates and booleans as people and spreadsheets write them.
//
// Most spellings have one reading. The few that have two, such as 1,234 and 01/02/2024, are settled by the user or by
// the file's other values, and are otherwise an error: nothing is guessed.
package spelling

import (
	"fmt"
	"strings"
)

// Style is how one file writes what could be read in two ways. In the zero Style, 1.234 is a little over one.
type Style struct {
	Decimal Mark
	Dates   Order
}

// Mark is a decimal separator.
type Mark byte

// The marks.
const (
	Point Mark = '.'
	Comma Mark = ','
	// doubtful is for a file that may be using points to group thousands.
	doubtful Mark = '?'
)

// Order says which comes first in a date that ends with the year.
type Order string

// The orders.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
)

// ParseStyle reads the user's choices, of which either may be empty.
func ParseStyle(decimal, dates string) (Style, error) {
	s := Style{Dates: Order(strings.ToLower(dates))}
	switch strings.ToLower(decimal) {
	case "":
	case ".", "point":
		s.Decimal = Point
	case ",", "comma":
		s.Decimal = Comma
	default:
		return s, fmt.Errorf("the decimal separator %q is neither point nor comma", decimal)
	}
	if s.Dates != "" && s.Dates != DayFirst && s.Dates != MonthFirst {
		return s, fmt.Errorf("the date order %q is neither dmy nor mdy", dates)
	}
	return s, nil
}

// PlainPoint reports whether a point is always a decimal point.
func (s Style) PlainPoint() bool { return s.Decimal == 0 || s.Decimal == Point }

// AmbiguityError reports a value with two readings.
type AmbiguityError struct{ text, readings, remedy string }

func (e *AmbiguityError) Error() string {
	return fmt.Sprintf("%q could be %s: say which with %s", e.text, e.readings, e.remedy)
}

// Survey learns a file's style from those of its values that have only one reading.
type Survey struct {
	marks  map[Mark]bool
	orders map[Order]bool
}

// Add considers a value.
func (s *Survey) Add(text string) {
	if text == "" || len(text) > maxLength || !strings.ContainsAny(text, ".,/-") {
		return
	}
	if s.marks == nil {
		s.marks, s.orders = map[Mark]bool{}, map[Order]bool{}
	}
	if n, ok := splitNumber(text); ok {
		_, point := n.read(Point)
		_, comma := n.read(Comma)
		s.marks[Point] = s.marks[Point] || point && !comma && !n.looksLikeAddress()
		s.marks[Comma] = s.marks[Comma] || comma && !point && !n.looksLikeAddress()
	} else if d, ok := splitDate(text); ok && d.yearLast {
		s.orders[DayFirst] = s.orders[DayFirst] || d.first > 12 && d.second <= 12
		s.orders[MonthFirst] = s.orders[MonthFirst] || d.second > 12 && d.first <= 12
	}
}

// Complete fills in what style leaves open. Semicolons between cells suggest a locale with a decimal comma.
func (s *Survey) Complete(style Style, semicolons bool) Style {
	switch point, comma := s.marks[Point], s.marks[Comma]; {
	case style.Decimal != 0:
	case point && !comma:
		style.Decimal = Point
	case comma && !point:
		style.Decimal = Comma
	case comma || semicolons:
		style.Decimal = doubtful
	}
	switch day, month := s.orders[DayFirst], s.orders[MonthFirst]; {
	case style.Dates != "":
	case day && !month:
		style.Dates = DayFirst
	case month && !day:
		style.Dates = MonthFirst
	}
	return style
}

// maxLength is more than any number or date needs.
const maxLength = 64

// Bool reads true, yes, t, y or 1 and their opposites, in any case.
func Bool(text string) (value, ok bool) {
	for i, word := range [...]string{"false", "true", "0", "1", "no", "yes", "f", "t", "n", "y"} {
		if strings.EqualFold(text, word) {
			return i%2 == 1, true
		}
	}
	return false, false
}

// IsMissing reports whether text is one of the ways to leave out a value that is not itself text.
func IsMissing(text string) bool {
	for _, word := range [...]string{"", "null", "na", "n/a", "#n/a", "nan", "none", "nat", `\n`, "-"} {
		if strings.EqualFold(text, word) {
			return true
		}
	}
	return false
}
