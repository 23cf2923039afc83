package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
)

// spellings sums up how the cells of a column write their numbers, since reading them as numbers forgets that.
type spellings struct {
	origins    [decode.Folder + 1]bool
	signed     bool   // a number has a plus
	listLike   string // the first number that could be a list
	separated  bool   // a number that cannot be a list shows what the column's commas mean
	currencies string // the first few signs
	zeroEnded  string // the first number like 3.10
	// tenths has, for each number from 0.0 to 99.9, whether it is written like 3.1 and whether like 3.10.
	tenths [1000]uint8
}

// These are the bits of tenths, and also the digits after the point.
const oneDigit, twoDigits = 1, 2

func (s *spellings) add(cell string, origin decode.Origin, style spelling.Style) {
	s.origins[origin], s.signed = true, s.signed || cell[0] == '+'
	if !decode.IsNumber(cell) {
		s.addCurrency(spelling.Currency(cell))
		listLike := style.MayBeList(cell)
		s.separated = s.separated || !listLike && !style.Mixed() && strings.Contains(cell, ",")
		if listLike && s.listLike == "" {
			s.listLike = strings.Clone(cell)
		}
		return
	}
	units, fraction, _ := strings.Cut(cell, ".")
	zeroEnded := len(fraction) == twoDigits && fraction[0] != '0' && fraction[1] == '0'
	if zeroEnded && s.zeroEnded == "" {
		s.zeroEnded = strings.Clone(cell)
	}
	if n, ok := decode.Digits(units); ok && n < 100 && (zeroEnded || len(fraction) == oneDigit) {
		s.tenths[10*n+int64(fraction[0]-'0')] |= uint8(len(fraction))
	}
}

func (s *spellings) addCurrency(sign string) {
	if len(s.currencies) < 8 && !strings.Contains(s.currencies, sign) {
		s.currencies += sign
	}
}

func (s *spellings) merge(later *spellings) {
	for origin, met := range later.origins {
		s.origins[origin] = s.origins[origin] || met
	}
	for _, sign := range later.currencies {
		s.addCurrency(string(sign))
	}
	for i, forms := range later.tenths {
		s.tenths[i] |= forms
	}
	s.signed, s.separated = s.signed || later.signed, s.separated || later.separated
	s.listLike, s.zeroEnded = cmp.Or(s.listLike, later.listLike), cmp.Or(s.zeroEnded, later.zeroEnded)
}

// merges reports whether two cells, such as 3.1 and 3.10, are one number.
func (s *spellings) merges() bool { return slices.Contains(s.tenths[:], oneDigit|twoDigits) }

// looksLikeVersions reports whether the numbers are like "3.9" and "3.10", and their quotes are meant: two would merge,
// or the file has other numbers without quotes.
func (s *spellings) looksLikeVersions(bareElsewhere bool) bool {
	return !s.origins[decode.Bare] && s.zeroEnded != "" && (s.merges() || bareElsewhere && slices.Contains(s.tenths[:], oneDigit))
}
