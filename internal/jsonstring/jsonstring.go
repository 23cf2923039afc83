// Package jsonstring writes text as a JSON string, without the allocations and the HTML escapes of encoding/json.
package jsonstring

import "strings"

const (
	hexDigits                   = "0123456789abcdef"
	escapeValues, escapeLetters = "\"\\\b\f\n\r\t", `"\bfnrt`
)

// Append appends text in quotes. It escapes only what JSON requires, and passes bytes that are not UTF-8 through.
// Segments store its output, so that must not change.
func Append(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := range len(text) {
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
