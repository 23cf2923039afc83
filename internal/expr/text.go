package expr

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

func init() {
	register("Building text", slices.Concat(standardTextBuilders, []Function{{
		Signature: "concat(a, b[, separator])", PinotOnly: true, Returns: "STRING", bind: bindConcat,
		Doc:      "`a || b`. **The third argument goes between the other two.**",
		Examples: []Example{{"concat('a', 'b', '-')", "a-b"}, {"'v' || 2", "v2"}},
	}, {
		Signature: "lower(s)", Aliases: []string{"lcase"}, Returns: "STRING", bind: changeCase('A', unicode.ToLower),
		Doc:      "In lower case.",
		Examples: []Example{{"lower('ZÜRICH')", "zürich"}},
	}, {
		Signature: "upper(s)", Aliases: []string{"ucase"}, Returns: "STRING", bind: changeCase('a', unicode.ToUpper),
		Doc:      "In upper case.",
		Examples: []Example{{"upper('São')", "SÃO"}},
	}, {
		Signature: "reverse(s)", Returns: "STRING", bind: rewriteText(appendReversed),
		Doc:      "The characters backward.",
		Examples: []Example{{"reverse('東京a')", "a京東"}},
	}, {
		Signature: "replace(s, find, with)", Returns: "STRING", bind: bindReplace,
		Doc:      "Replaces every occurrence.",
		Examples: []Example{{"replace('a-b-c', '-', '')", "abc"}},
	}, {
		Signature: "lpad(s, length, pad)", PinotOnly: true, Returns: "STRING", bind: padding(true),
		Doc:      "Fills s up to a length, on the left. Never cuts.",
		Examples: []Example{{"lpad('7', 4, 'ab')", "aba7"}},
	}, {
		Signature: "rpad(s, length, pad)", PinotOnly: true, Returns: "STRING", bind: padding(false),
		Doc:      "The same, on the right.",
		Examples: []Example{{"rpad('long', 2, '*')", "long"}},
	}, {
		Signature: "repeat(s, times)", Returns: "STRING", bind: bindRepeat,
		Doc:      "s, several times over.",
		Examples: []Example{{"repeat('ab', 2)", "abab"}},
	}, {
		Signature: "chr(code)", Returns: "STRING", bind: bindChr,
		Doc:      "The character with a code point.",
		Examples: []Example{{"chr(252)", "ü"}},
	}, {
		Signature: "encodeUrl(s)", Returns: "STRING",
		bind:     rewriteText(appendQueryEscaped),
		Doc:      "Escapes s for a URL's query.",
		Examples: []Example{{"encodeUrl('a b&c')", "a+b%26c"}},
	}, {
		Signature: "decodeUrl(s)", Returns: "STRING", bind: bindDecodeURL,
		Doc:      "Undoes encodeUrl.",
		Examples: []Example{{"decodeUrl('a+b%26c')", "a b&c"}},
	}})...)
}

// rewriteText binds a function of one text whose result fn appends.
func rewriteText(fn func(dst []byte, s string) []byte) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.String, func(r *row) string { return r.keep(fn(r.buffer(), r.text(0))) }, c.text(0))
	}
}

func bindConcat(c *call) *Expr {
	return perRow(format.String, func(r *row) string {
		return r.keep(append(append(append(r.buffer(), r.text(0)...), r.text(2)...), r.text(1)...))
	}, c.text(0), c.text(1), c.optional(2, textValue("")))
}

// changeCase binds a function that changes the letters from first on, and whatever else change does beyond ASCII.
func changeCase(first byte, change func(rune) rune) func(*call) *Expr {
	return func(c *call) *Expr {
		e := rewriteText(func(dst []byte, s string) []byte {
			for _, r := range s {
				dst = utf8.AppendRune(dst, change(r))
			}
			return dst
		})(c)
		byRow := e.kernel
		e.kernel = func(f *frame) error {
			if changeASCIICase(f, first) {
				return nil
			}
			return byRow(f)
		}
		return e
	}
}

// changeASCIICase works on all texts as one. It does nothing, and returns false, unless they are short and in ASCII.
func changeASCIICase(f *frame, first byte) bool {
	texts, all := f.args[0].Texts[:f.rows], f.buffer[:0]
	for rest := texts; len(rest) > 0; {
		run, n := vector.Adjoining(rest)
		if len(all)+len(run) > min(f.owner.room, MaxGrownText) || !simd.IsASCII(run) {
			return false
		}
		all, rest = append(all, run...), rest[n:]
	}
	f.owner.room -= len(all)
	f.buffer = append(all, make([]byte, 7)...)
	const ones = 0x0101010101010101
	for rest := f.buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		letters := (word + ones*uint64(0x80-first)) &^ (word + ones*uint64(0x80-first-26)) & (ones * 0x80)
		binary.LittleEndian.PutUint64(rest, word^letters>>2)
	}
	out, changed := result[string](f), vector.UnsafeText(f.buffer)
	for i, text := range texts {
		out[i], changed = changed[:len(text)], changed[len(text):]
	}
	return true
}

func appendReversed(dst []byte, s string) []byte {
	if simd.IsASCII(s) {
		dst = append(dst, s...)
		slices.Reverse(dst[len(dst)-len(s):])
		return dst
	}
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func bindReplace(c *call) *Expr {
	return tryPerRow(format.String, func(r *row) string {
		s, find, with := r.text(0), r.text(1), r.text(2)
		count := int64(strings.Count(s, find))
		if find == "" || count == 0 || !r.fits(s, int64(len(s))+count*int64(len(with)-len(find))) {
			return s
		}
		out := r.buffer()
		for range count {
			before, after, _ := strings.Cut(s, find)
			out, s = append(append(out, before...), with...), after
		}
		return r.keep(append(out, s...))
	}, c.text(0), c.text(1), c.text(2))
}

func padding(left bool) func(*call) *Expr {
	return func(c *call) *Expr {
		return tryPerRow(format.String, func(r *row) string {
			s, length, pad, out := r.text(0), r.int(1), r.text(2), r.buffer()
			if length <= textLength(s) || !r.fits(s, length) {
				return s
			}
			if pad == "" {
				pad = " "
			}
			if !left {
				out = append(out, s...)
			}
			for missing, step := length-textLength(s), textLength(pad); missing > 0; missing -= step {
				out = append(out, pad[:byteOffset(pad, missing)]...)
			}
			if left {
				out = append(out, s...)
			}
			r.fits(s, int64(len(out)))
			return r.keep(out)
		}, c.text(0), c.long(1), c.text(2))
	}
}

func bindRepeat(c *call) *Expr {
	return tryPerRow(format.String, func(r *row) string {
		s, times, out := r.text(0), min(r.int(1), MaxGrownText+1), r.buffer()
		if s == "" || times <= 0 || !r.fits(s, times*int64(len(s))) {
			return ""
		}
		for range times {
			out = append(out, s...)
		}
		return r.keep(out)
	}, c.text(0), c.long(1))
}

func bindChr(c *call) *Expr {
	return tryPerRow(format.String, func(r *row) string {
		if code := r.int(0); code > utf8.MaxRune || code < 0 || !utf8.ValidRune(rune(code)) {
			r.failf("%d is not a code point", code)
		}
		return r.keep(utf8.AppendRune(r.buffer(), rune(r.int(0))))
	}, c.long(0))
}
