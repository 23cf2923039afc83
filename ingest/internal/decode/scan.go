package decode

import (
	"encoding/binary"
	"math/bits"

	"github.com/gamaydb/gamay/internal/vector"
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
