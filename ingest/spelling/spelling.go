// Package spelling reads numbers, dates and booleans as people and spreadsheets write them.
//
// Most spellings have one reading. The few that have two, such as 1,234 and 01/02/2024, are settled by the user or by
// the file's other values, and are otherwise an error: nothing is guessed.
package spelling

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// Style is how one file writes what could be read in two ways. In the zero Style, 1.234 is a little over one.
type Style struct {
	Decimal Mark
	Dates   Order
	// commasSettled says that a comma between digits belongs to a number: the user, or semicolons between cells, say so.
	commasSettled bool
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
	marks := map[string]Mark{".": Point, "point": Point, ",": Comma, "comma": Comma}
	s := Style{Decimal: marks[strings.ToLower(decimal)], Dates: Order(strings.ToLower(dates)), commasSettled: decimal != ""}
	if decimal != "" && s.Decimal == 0 {
		return s, fmt.Errorf("the decimal separator %q is neither point nor comma", decimal)
	}
	if s.Dates != "" && s.Dates != DayFirst && s.Dates != MonthFirst {
		return s, fmt.Errorf("the date order %q is neither dmy nor mdy", dates)
	}
	return s, nil
}

// PlainPoint reports whether a point is always a decimal point.
func (s Style) PlainPoint() bool { return s.Decimal == 0 || s.Decimal == Point }

var listLike = regexp.MustCompile(`^\d+((,\d+)+|(\.\d+){2,})$`)

// MayBeList reports whether a number, such as 1,2 or 101,205 or 1.100.200, could as well be several whole numbers.
func (s Style) MayBeList(number string) bool {
	shortHead := s.Decimal == Point && len(number)%4 != 3 // as in 1,200
	return !s.commasSettled && !shortHead && listLike.MatchString(number)
}

// Mixed reports whether the file has no decimal separator that all of its numbers agree on.
func (s Style) Mixed() bool { return s.Decimal == doubtful }

// AmbiguityError reports a value with two readings.
type AmbiguityError struct{ text, readings, remedy string }

func (e *AmbiguityError) Error() string {
	return fmt.Sprintf("%q could be %s: say which with %s", e.text, e.readings, e.remedy)
}

// Survey learns a style from the values of a column that have only one reading.
type Survey struct {
	point, comma, dayFirst, monthFirst bool
	// Words marks a column of text, whose values prove nothing even where they look like numbers.
	Words bool
}

// Add considers a value.
func (s *Survey) Add(text string) {
	if s.Words || allDigits(text) || IsMissing(text) {
		return
	}
	if n, ok := splitNumber(text); ok {
		_, point := n.read(Point)
		_, comma := n.read(Comma)
		if point || comma {
			s.point, s.comma, s.Words = s.point || !comma, s.comma || !point, net.ParseIP(text) != nil
			return
		}
	}
	d, ok := splitDate(text)
	s.Words = !ok
	if ok && d.yearLast {
		s.dayFirst, s.monthFirst = s.dayFirst || d.first > 12, s.monthFirst || d.second > 12
	}
}

// Complete fills in what s leaves open from a file's columns. Semicolons between cells suggest a decimal comma.
func (s Style) Complete(columns []Survey, semicolons bool) Style {
	var all Survey
	for _, c := range columns {
		if !c.Words {
			all.point, all.comma = all.point || c.point, all.comma || c.comma
			all.dayFirst, all.monthFirst = all.dayFirst || c.dayFirst, all.monthFirst || c.monthFirst
		}
	}
	s.commasSettled = s.commasSettled || semicolons && !all.point
	switch {
	case s.Decimal != 0:
	case all.point && !all.comma:
		s.Decimal = Point
	case all.comma && !all.point:
		s.Decimal = Comma
	case all.comma || semicolons:
		s.Decimal = doubtful
	}
	switch {
	case s.Dates != "" || all.dayFirst == all.monthFirst:
	case all.dayFirst:
		s.Dates = DayFirst
	default:
		s.Dates = MonthFirst
	}
	return s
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

var missingWords = []string{
	"", "null", "na", "n/a", "nan", "none", "nat", `\n`, "-", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
}

// IsMissing reports whether text is a spreadsheet's error, or another way to leave out a value that is not itself text.
func IsMissing(text string) bool {
	return slices.ContainsFunc(missingWords, func(word string) bool { return len(word) == len(text) && strings.EqualFold(text, word) })
}
