package expr

import (
	"iter"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// The texts of a block mostly lie end to end in memory. These kernels read such a run as one text, which lets them
// use whole vectors however short each text is.

// locate sets out[i] to the byte, from 1, at which p first occurs in texts[i], or to 0. p is bytewise and not empty.
func (p *likePiece) locate(out []int64, texts []string) {
	clear(out)
	for len(texts) > 0 {
		run, n := vector.Adjoining(texts)
		for i, end := -1, 0; ; { // text i ends at end, and those up to it are settled
			length := p.endOfFirstBytes(run[end:])
			if length < 0 {
				break
			}
			at := end + length - len(p.lower)
			for end <= at {
				i++
				end += len(texts[i])
			}
			if at+len(p.lower) <= end { // if this match runs into the next text, so would a later one
				out[i] = int64(at - (end - len(texts[i])) + 1)
			}
		}
		texts, out = texts[n:], out[n:]
	}
}

// markHolders is a matcher for the texts that hold p.
func (p *likePiece) markHolders(out []int64, src *vector.Vector) {
	p.locate(out, src.Texts[:len(out)])
	simd.CompareInts(out, out, simd.Greater, 0)
}

// positions returns a call for the character, from 1, at which p first occurs in each text, or 0.
func (p *likePiece) positions(operand *Expr) *Expr {
	return newCall(format.Int, func(f *frame) error {
		out, texts := result[int64](f), f.args[0].Texts[:f.rows]
		p.locate(out, texts)
		for i := range notASCII(texts) {
			if out[i] > 0 {
				out[i] = characters(texts[i][:out[i]-1]) + 1
			}
		}
		f.zeroNulls()
		return nil
	}, operand)
}

// shortLiteral returns a constant text as a piece that is quick to search for, or nil.
func shortLiteral(e *Expr) *likePiece {
	if !isPlainConstant(e) {
		return nil
	}
	piece := longestLiteral([]rune(e.value.Text), false)
	if piece == nil || string(piece.lower) != e.value.Text {
		return nil
	}
	return piece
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
		if shortLiteral(literal) == nil {
			return testTexts(test)(c)
		}
		return compileLike(before+likeEscapes.Replace(literal.value.Text)+after, '\\', false).call(c.text(0))
	}
}

// lengths returns a call for the length of each text, which count has to measure only if it is not ASCII.
func lengths(operand *Expr, count func(string) int64) *Expr {
	return newCall(format.Int, func(f *frame) error {
		out, texts := result[int64](f), f.args[0].Texts[:f.rows]
		for i, text := range texts {
			out[i] = int64(len(text))
		}
		for i := range notASCII(texts) {
			out[i] = count(texts[i])
		}
		f.zeroNulls()
		return nil
	}, operand)
}

// notASCII yields the indexes of the texts whose characters are not all single bytes.
func notASCII(texts []string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for first := 0; first < len(texts); {
			run, n := vector.Adjoining(texts[first:])
			if !simd.IsASCII(run) {
				for i := first; i < first+n; i++ {
					if !simd.IsASCII(texts[i]) && !yield(i) {
						return
					}
				}
			}
			first += n
		}
	}
}

// zeroNulls gives the null rows of a result of integers the value that perRow does.
func (f *frame) zeroNulls() {
	for i, null := range f.nulls {
		f.dst.Ints[i] &= bit(null) - 1
	}
}
