package expr

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// The texts of a block mostly lie end to end in memory. These kernels read such a run as one text, which lets them
// use whole vectors however short each text is.

// markHolders is a matcher for the texts that hold p, which is bytewise and not empty.
func (p *likePiece) markHolders(out []int64, src *vector.Vector) {
	clear(out)
	for texts := src.Texts[:len(out)]; len(texts) > 0; {
		run, n := vector.Adjoining(texts)
		for i, end := -1, 0; ; { // text i ends at end, and those up to it are settled
			length := p.endOfFirstBytes(run[end:])
			if length < 0 {
				break
			}
			matchEnd := end + length
			for end <= matchEnd-len(p.lower) {
				i++
				end += len(texts[i])
			}
			out[i] = bit(matchEnd <= end) // if this match runs into the next text, so would a later one
		}
		texts, out = texts[n:], out[n:]
	}
}

// matchHolders returns a matcher that asks fn only about the texts that hold a literal, which may be nil.
func matchHolders(literal *likePiece, fn func(string) bool) matcher {
	if literal == nil {
		return matchTexts(fn)
	}
	return func(out []int64, src *vector.Vector) {
		literal.markHolders(out, src)
		for i, holds := range out {
			if holds != 0 {
				out[i] = bit(fn(src.Texts[i]))
			}
		}
	}
}

// longestLiteral returns the longest part of runes, up to quickPiece of them, that can be compared bytewise; or nil.
func longestLiteral(runes []rune, anyCase bool) *likePiece {
	piece, from := &likePiece{anyCase: anyCase}, 0
	for i, r := range runes {
		if !isBytewise(r, anyCase) {
			from = i + 1
		} else if len(piece.runes) < min(i+1-from, quickPiece) {
			piece.runes = runes[from : i+1]
		}
	}
	if len(piece.runes) == 0 {
		return nil
	}
	piece.prepare()
	return piece
}

// longer chooses between two literals, either of which may be nil.
func longer(a, b *likePiece) *likePiece {
	if a == nil || b != nil && len(b.lower) > len(a.lower) {
		return b
	}
	return a
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// testLiteral binds a test of one text for another. For a short constant, that is LIKE with wildcards before and after it.
func testLiteral(test func(s, literal string) bool, before, after string) func(*call) *Expr {
	return func(c *call) *Expr {
		literal := c.text(1)
		runes := []rune(literal.value.Text)
		if !isPlainConstant(literal) || len(runes) > quickPiece || slices.Contains(runes, utf8.RuneError) {
			return testTexts(test)(c)
		}
		return compileLike(before+likeEscapes.Replace(literal.value.Text)+after, '\\', false).call(c.text(0))
	}
}

// lengths returns a call for the length of each text, which count has to measure only if it is not ASCII.
func lengths(operand *Expr, count func(string) int64) *Expr {
	return newCall(format.Int, func(f *frame) error {
		out := result[int64](f)
		for texts := f.args[0].Texts[:len(out)]; len(texts) > 0; {
			run, n := vector.Adjoining(texts)
			ascii := simd.IsASCII(run)
			for i, text := range texts[:n] {
				out[i] = int64(len(text))
				if !ascii && !simd.IsASCII(text) {
					out[i] = count(text)
				}
			}
			texts, out = texts[n:], out[n:]
		}
		for i, null := range f.nulls {
			if null {
				f.dst.Ints[i] = 0
			}
		}
		return nil
	}, operand)
}
