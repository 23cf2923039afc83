package expr

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// Package net/url is not used here, since the engine imports nothing under net.

func appendQueryEscaped(dst []byte, s string) []byte {
	const hexDigits = "0123456789ABCDEF"
	for _, c := range []byte(s) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', strings.IndexByte("-_.~", c) >= 0:
			dst = append(dst, c)
		case c == ' ':
			dst = append(dst, '+')
		default:
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return dst
}

func appendQueryUnescaped(dst []byte, s string) ([]byte, error) {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '+':
			dst = append(dst, ' ')
		case '%':
			escape := s[i:min(i+3, len(s))]
			c, err := strconv.ParseUint(escape[1:], 16, 8)
			if err != nil || len(escape) < 3 {
				return dst, fmt.Errorf("invalid URL escape %q", escape)
			}
			dst = append(dst, byte(c))
			i += 2
		default:
			dst = append(dst, s[i])
		}
	}
	return dst, nil
}

func bindDecodeURL(c *call) *Expr {
	return tryPerRow(format.String, func(r *row) string {
		decoded, err := appendQueryUnescaped(r.buffer(), r.text(0))
		r.check(err)
		return r.keep(decoded)
	}, c.text(0))
}
