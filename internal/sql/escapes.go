package sql

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// unescapeUnicode reads the escapes of U&'...': \XXXX, \+XXXXXX and \\.
func unescapeUnicode(text string, pos Pos) string {
	var units []uint16 // in UTF-16, since two escapes may spell one character
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		units = append(units, utf16.Encode([]rune(plain))...)
		if !escaped {
			return string(utf16.Decode(units))
		}
		if strings.HasPrefix(rest, `\`) {
			units, text = append(units, '\\'), rest[1:]
			continue
		}
		digits := 4
		if strings.HasPrefix(rest, "+") {
			digits, rest = 6, rest[1:]
		}
		code, err := strconv.ParseUint(rest[:min(digits, len(rest))], 16, 32)
		switch {
		case err != nil || len(rest) < digits || code > unicode.MaxRune:
			fail(pos, `a backslash in U&'...' starts \XXXX, \+XXXXXX or \\`)
		case code <= math.MaxUint16:
			units = append(units, uint16(code))
		default:
			units = utf16.AppendRune(units, rune(code))
		}
		text = rest[digits:]
	}
}

// unescapeC reads the escapes of E'...', which are those of C. \' is not among them, so that every kind of string
// ends where a program that cuts a script into statements expects it to.
func unescapeC(text string, pos Pos) string {
	var out []byte
	for text != "" {
		char, multibyte, rest, err := strconv.UnquoteChar(text, 0)
		if err != nil {
			fail(pos, `a backslash in E'...' starts an escape such as \n, \t, \\ or \u00e9; write a quote as ''`)
		}
		if multibyte {
			out = utf8.AppendRune(out, char)
		} else {
			out = append(out, byte(char))
		}
		text = rest
	}
	if !utf8.Valid(out) {
		fail(pos, "the escapes of this string are not valid UTF-8")
	}
	return string(out)
}
