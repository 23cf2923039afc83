// Package jsonstring writes text as a JSON string, without the allocations and the HTML escapes of encoding/json.
package jsonstring

import (
	"encoding/binary"
	"strings"
)

const (
	hexDigits                   = "0123456789abcdef"
	escapeValues, escapeLetters = "\"\\\b\f\n\r\t", `"\bfnrt`
)

// Append appends text in quotes. It escapes only what JSON requires, and passes bytes that are not UTF-8 through.
// Segments store its output, so that must not change.
func Append(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := plainWords(text); i < len(text); i++ {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, text[start:i]...)
		start = i + 1
		known := strings.IndexByte(escapeValues, c)
		if known >= 0 {
			dst = append(dst, '\\', escapeLetters[known])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// plainWords returns the length of a prefix that needs no escape. It tests eight bytes at a time.
func plainWords(text string) (n int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	below := func(word, limit uint64) uint64 { return (word - limit*ones) &^ word & highs }
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[n : n+8]))
		if below(word, ' ')|below(word^'"'*ones, 1)|below(word^'\\'*ones, 1) != 0 {
			break
		}
	}
	return n
}
