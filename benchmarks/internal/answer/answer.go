// Package answer compares the rows that two engines give for one query.
package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
)

// Rows holds values as JSON gives them, with each number as a json.Number, so that it keeps every digit.
type Rows [][]any

// UnmarshalJSON reads an array of arrays.
func (r *Rows) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode((*[][]any)(r))
}

// tolerance allows for engines that add fractions in different orders.
const tolerance = 1e-9

var orderBy = regexp.MustCompile(`(?i)\bORDER\s+BY\b`)

// Difference describes the first place at which two answers to sql differ, or returns "" if they agree.
// The order of the rows counts only if the query has an ORDER BY.
func Difference(sql string, a, b Rows) string {
	if len(a) != len(b) {
		return fmt.Sprintf("%d rows against %d", len(a), len(b))
	}
	if !orderBy.MatchString(sql) {
		a, b = slices.SortedFunc(slices.Values(a), compareLists), slices.SortedFunc(slices.Values(b), compareLists)
	}
	for i := range a {
		if compareLists(a[i], b[i]) != 0 {
			return fmt.Sprintf("row %d is %s against %s", i+1, text(a[i]), text(b[i]))
		}
	}
	return ""
}

func compareLists(a, b []any) int { return slices.CompareFunc(a, b, compareValues) }

func compareValues(a, b any) int {
	switch a := a.(type) {
	case json.Number:
		if b, ok := b.(json.Number); ok {
			return compareNumbers(a, b)
		}
	case []any:
		if b, ok := b.([]any); ok {
			return compareLists(a, b)
		}
	}
	return cmp.Compare(text(a), text(b))
}

// compareNumbers is exact for two integers, and for whole numbers that a float holds exactly, however they are spelled.
func compareNumbers(a, b json.Number) int {
	if x, ok := new(big.Int).SetString(a.String(), 10); ok {
		if y, ok := new(big.Int).SetString(b.String(), 10); ok {
			return x.Cmp(y)
		}
	}
	x, _ := a.Float64() // an infinity if it is out of range
	y, _ := b.Float64()
	exact := func(f float64) bool { return f == math.Trunc(f) && math.Abs(f) < 1<<53 }
	if (!exact(x) || !exact(y)) && math.Abs(x-y) <= tolerance*min(math.Abs(x), math.Abs(y)) {
		return 0
	}
	return cmp.Compare(x, y)
}

func text(value any) string {
	encoded, _ := json.Marshal(value) // it came from JSON
	return string(encoded)
}
