package decode

import (
	"encoding/binary"
	"math/bits"

	"github.com/gamaydb/gamay/format/vector"
)

// Fields are short, so a call to vector code would cost more than it saves. They are searched a word at a time.

const (
	lows  = 0x0101010101010101
	highs = 0x8080808080808080
)

func word(s string, i int) uint64 { return binary.LittleEndian.Uint64(vector.UnsafeBytes(s[i : i+8])) }

// below marks the first byte of w that is less than limit, and perhaps later ones, by its high bit.
func below(w uint64, limit byte) uint64 { return (w - lows*uint64(limit)) &^ w & highs }

// equal is like below, for the bytes that equal c.
func equal(w uint64, c byte) uint64 { return below(w^(lows*uint64(c)), 1) }

func firstMarked(marks uint64) int { return bits.TrailingZeros64(marks) / 8 }

func isDigit(c byte) bool { return c-'0' <= 9 }

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// leadingDigits returns the number that the first bytes of w spell, and how many they are. It has no loop, whose end
// the processor would mispredict once for each number.
func leadingDigits(w uint64) (n int64, digits int) {
	w ^= lows * '0'
	digits = firstMarked(((w&^highs + lows*(0x80-10)) | w) & highs)
	w <<= 64 - 8*uint(digits)
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return int64((w*10000 + w>>32) & 0xffffffff), digits
}

// Digits reads up to 18 digits, which cannot overflow, and reports whether s is nothing else.
func Digits(s string) (n int64, ok bool) {
	if s == "" || len(s) > 18 {
		return 0, false
	}
	for ; len(s) > 8; s = s[8:] {
		part, digits := leadingDigits(word(s, 0))
		n = n*1e8 + part
		if digits < 8 {
			return 0, false
		}
	}
	part, digits := leadingDigits(shortWord(s))
	return n*powersOfTen[digits] + part, digits == len(s)
}

// shortWord is word for one to eight bytes. It reads some of them twice.
func shortWord(s string) uint64 {
	last := len(s) - 1
	if len(s) < 4 {
		return uint64(s[0]) | uint64(s[last/2])<<(last/2*8) | uint64(s[last])<<(last*8)
	}
	b := vector.UnsafeBytes(s)
	return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[last-3:]))<<((last-3)*8)
}
