package infer

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
)

// spellings sums up how the cells of a column write their numbers, since reading them as numbers forgets that.
type spellings struct {
	origins    [decode.Folder + 1]bool
	signed     bool   // a number has a plus
	listLike   string // the first number that could be a list
	separated  bool   // a number that cannot be a list shows what the column's commas mean
	currencies string // each sign once
	zeroEnded  string // the first number like 3.10
	oneDecimal bool   // a number is like 3.1
}

func (s *spellings) add(cell string, origin decode.Origin, style spelling.Style) {
	s.origins[origin], s.signed = true, s.signed || cell[0] == '+'
	if _, plain := decode.Digits(cell); plain {
		return
	}
	if !decode.IsNumber(cell) {
		s.addCurrencies(cell)
		listLike := style.MayBeList(cell)
		s.separated = s.separated || !listLike && !style.Mixed() && strings.Contains(cell, ",")
		if listLike && s.listLike == "" {
			s.listLike = strings.Clone(cell)
		}
		return
	}
	_, fraction, _ := strings.Cut(cell, ".")
	s.oneDecimal = s.oneDecimal || len(fraction) == 1
	if s.zeroEnded == "" && len(fraction) == 2 && fraction[0] != '0' && fraction[1] == '0' {
		s.zeroEnded = strings.Clone(cell)
	}
}

func (s *spellings) addCurrencies(text string) {
	for _, r := range text {
		if unicode.Is(unicode.Sc, r) && !strings.ContainsRune(s.currencies, r) {
			s.currencies += string(r)
		}
	}
}

func (s *spellings) merge(later *spellings) {
	for origin, met := range later.origins {
		s.origins[origin] = s.origins[origin] || met
	}
	s.addCurrencies(later.currencies)
	s.signed, s.separated, s.oneDecimal = s.signed || later.signed, s.separated || later.separated, s.oneDecimal || later.oneDecimal
	s.listLike, s.zeroEnded = cmp.Or(s.listLike, later.listLike), cmp.Or(s.zeroEnded, later.zeroEnded)
}
