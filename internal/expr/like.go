package expr

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
)

// likePattern is a LIKE pattern cut at each %. The first piece must start the text and the last must end it.
// Those between are taken as early as they occur, which never needs undoing.
type likePattern struct {
	pieces []likePiece
	least  int // bytes that a matching text must have
}

type likePiece struct {
	runes   []rune // folded if anyCase, or anyRune
	anyCase bool
	// For a piece of plain ASCII, which is compared byte by byte, lower holds its bytes. If case is ignored
	// they are in lower case, and caseBits has the bit that tells the cases apart wherever there is a letter.
	lower, caseBits []byte
	ascii           bool
	// The first eight bytes of those as words. Past the piece's end, headBits is all ones and matches anything.
	head, headBits uint64
}

const (
	anyRune  = -1
	noEscape = -2
)

func compileLike(pattern string, escape rune, anyCase bool) *likePattern {
	p, escaped := &likePattern{pieces: make([]likePiece, 1)}, false
	for i, r := range pattern {
		piece := &p.pieces[len(p.pieces)-1]
		literal := r
		if anyCase {
			literal = fold(r)
		}
		switch {
		case escaped:
			piece.runes, escaped = append(piece.runes, literal), false
		case r == escape && i+utf8.RuneLen(r) < len(pattern):
			escaped = true
		case r == '%':
			p.pieces = append(p.pieces, likePiece{})
		case r == '_':
			piece.runes = append(piece.runes, anyRune)
		default:
			piece.runes = append(piece.runes, literal)
		}
	}
	for i := range p.pieces {
		p.pieces[i].anyCase = anyCase
		p.pieces[i].prepare()
		p.least += len(p.pieces[i].runes)
	}
	return p
}

func (p *likePiece) prepare() {
	p.ascii = !slices.ContainsFunc(p.runes, func(r rune) bool { return uint32(r) >= utf8.RuneSelf })
	if !p.ascii {
		return
	}
	for _, r := range p.runes {
		p.lower, p.caseBits = append(p.lower, byte(r)), append(p.caseBits, byte(0x20*bit(p.anyCase && unicode.IsLetter(r))))
	}
	const anything = "\xff\xff\xff\xff\xff\xff\xff\xff"
	p.head, p.headBits = word(string(p.lower)+anything, 0), word(string(p.caseBits)+anything, 0)
}

// fold maps the cases of a letter to one of them. The few letters outside ASCII that fold into it, such as the
// Kelvin sign, are left alone, so that ASCII patterns need not decode their text.
func fold(r rune) rune {
	if folded := unicode.ToLower(unicode.ToUpper(r)); r < utf8.RuneSelf || folded >= utf8.RuneSelf {
		return folded
	}
	return r
}

// quickPiece is the length up to which a search for a piece needs no way to stop.
const quickPiece = 32

// weight returns about how many steps a byte of text can take.
func (p *likePattern) weight() int { return 2 + p.least/4 }

// matches may give up once the context of ev has ended. ev may be nil.
func (p *likePattern) matches(text string, ev *Evaluator) bool {
	if len(text) < p.least {
		return false
	}
	last := len(p.pieces) - 1
	n := p.pieces[0].prefixLength(text)
	if n < 0 || last == 0 {
		return n == len(text)
	}
	for i := 1; i < last; i++ {
		text = text[n:]
		n = p.pieces[i].endOfFirst(text, ev)
		if n < 0 {
			return false
		}
	}
	return p.pieces[last].ends(text[n:])
}

// matcher takes a shortcut for the usual patterns: abc%, %abc and %abc%, in ASCII.
func (p *likePattern) matcher() matcher {
	only := slices.IndexFunc(p.pieces, func(piece likePiece) bool { return len(piece.lower) == p.least })
	if only < 0 || p.least == 0 || len(p.pieces) == 1 {
		return matchTexts(func(text string) bool { return p.matches(text, nil) })
	}
	switch piece, n := &p.pieces[only], p.least; only {
	case 0:
		return matchTexts(func(text string) bool { return len(text) >= n && piece.startsASCII(text) })
	case len(p.pieces) - 1:
		return matchTexts(piece.ends)
	default:
		return func(out []int64, src *vector.Vector) {
			for i, text := range src.Texts[:len(out)] {
				out[i] = bit(piece.endOfFirstASCII(text) >= 0)
			}
		}
	}
}

// prefixLength returns the number of bytes that p matches at the start of text, or -1.
func (p *likePiece) prefixLength(text string) int {
	if p.ascii {
		if len(text) < len(p.lower) || !p.startsASCII(text) {
			return -1
		}
		return len(p.lower)
	}
	n := 0
	for _, want := range p.runes {
		r, size := utf8.DecodeRuneInString(text[n:])
		if size == 0 || want != anyRune && r != want && (!p.anyCase || fold(r) != want) {
			return -1
		}
		n += size
	}
	return n
}

func word(s string, at int) uint64 { return binary.LittleEndian.Uint64(vector.UnsafeBytes(s)[at:]) }

// startsASCII reports whether text, which is long enough, starts with p.
func (p *likePiece) startsASCII(text string) bool {
	from := 0
	if len(text) >= 8 {
		if word(text, 0)|p.headBits != p.head {
			return false
		}
		from = 8
	}
	for i := from; i < len(p.lower); i++ {
		if text[i]|p.caseBits[i] != p.lower[i] {
			return false
		}
	}
	return true
}

func (p *likePiece) ends(text string) bool {
	if p.ascii {
		return len(text) >= len(p.lower) && p.startsASCII(text[len(text)-len(p.lower):])
	}
	from := len(text)
	for range p.runes {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		from -= size
	}
	return p.prefixLength(text[from:]) >= 0
}

// endOfFirst returns where the first match of p in text ends, or -1.
func (p *likePiece) endOfFirst(text string, ev *Evaluator) int {
	switch {
	case len(p.runes) == 0:
		return 0
	case p.ascii && (ev == nil || len(p.runes) <= quickPiece):
		return p.endOfFirstASCII(text)
	}
	effort := 0
	for at := range text {
		effort += len(p.runes)
		if effort > checkEffort {
			effort = 0
			if ev != nil && ev.ended() != nil {
				break
			}
		}
		if n := p.prefixLength(text[at:]); n >= 0 {
			return at + n
		}
	}
	return -1
}

// endOfFirstASCII tries eight places at once, by the first and last bytes of the piece.
func (p *likePiece) endOfFirstASCII(text string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	last := len(p.lower) - 1
	places := len(text) - last
	if places < 8 {
		for at := range places {
			if text[at]|p.caseBits[0] == p.lower[0] && p.startsASCII(text[at:]) {
				return at + last + 1
			}
		}
		return -1
	}
	head, headCase := ones*uint64(p.lower[0]), ones*uint64(p.caseBits[0])
	tail, tailCase := ones*uint64(p.lower[last]), ones*uint64(p.caseBits[last])
	for next := 0; next < places; next += 8 {
		from := min(next, places-8)
		differences := (word(text, from) | headCase) ^ head
		differences |= (word(text, from+last) | tailCase) ^ tail
		for zeros := (differences - ones) &^ differences & highs; zeros != 0; zeros &= zeros - 1 {
			if at := from + bits.TrailingZeros64(zeros)/8; p.startsASCII(text[at:]) {
				return at + last + 1
			}
		}
	}
	return -1
}
