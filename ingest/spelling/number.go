package spelling

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// ErrNotNumber is the fault of text that no style reads as a number.
var ErrNotNumber = errors.New("not a number")

// Number rewrites a number such as (1.234,50 €) in the notation of programs: -1234.50.
func (s Style) Number(text string) (string, error) {
	n, ok := splitNumber(text)
	if !ok {
		return "", ErrNotNumber
	}
	withPoint, point := n.read(Point)
	withComma, comma := n.read(Comma)
	point, comma = point && s.Decimal != Comma, comma && s.Decimal != Point
	switch {
	case !point && !comma:
		return "", ErrNotNumber
	case !comma || withPoint == withComma:
		return withPoint, nil
	case !point:
		return withComma, nil
	case s.Decimal == 0 && !strings.Contains(n.digits, ","):
		return withPoint, nil
	}
	return "", &AmbiguityError{text, withPoint + " or " + withComma, "--decimal point or comma (recordReader.prop.decimalSeparator)"}
}

// Currency returns the first currency sign in text, or "".
func Currency(text string) string {
	for _, r := range text {
		if r == '$' || r >= utf8.RuneSelf && unicode.Is(unicode.Sc, r) {
			return string(r)
		}
	}
	return ""
}

// number is a number taken apart, before its separators have been given a meaning.
type number struct {
	sign, digits, exponent string
}

func splitNumber(text string) (n number, ok bool) {
	if !isASCII(text) {
		// This turns full-width digits and no-break spaces into plain ones.
		text = strings.NewReplacer("\u2212", "-", "\u2019", "'").Replace(norm.NFKC.String(text))
	}
	if sign := Currency(text); sign != "" {
		before, after, _ := strings.Cut(text, sign)
		if strings.Trim(before, " -+(") != "" && strings.Trim(after, " -)") != "" {
			return n, false
		}
		text = strings.TrimSpace(before) + strings.TrimSpace(after)
	}
	switch text = strings.TrimSpace(text); {
	case len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')':
		n.sign, text = "-", text[1:len(text)-1]
	case strings.HasPrefix(text, "-"):
		n.sign, text = "-", text[1:]
	case strings.HasSuffix(text, "-"):
		n.sign, text = "-", text[:len(text)-1]
	default:
		text = strings.TrimPrefix(text, "+")
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		text, n.exponent = text[:i], text[i:]
		if power := strings.TrimPrefix(strings.TrimPrefix(n.exponent[1:], "+"), "-"); power == "" || !allDigits(power) {
			return n, false
		}
	}
	n.digits = text
	return n, strings.Trim(text, "0123456789.,' ") == "" && strings.ContainsAny(text, "0123456789")
}

// read returns the number that n is if mark is its decimal separator, and whether it then is one.
func (n number) read(mark Mark) (string, bool) {
	whole, fraction, hasMark := strings.Cut(n.digits, string(rune(mark)))
	if !allDigits(fraction) || hasMark && fraction == "" && mark == Comma {
		return "", false
	}
	if i := strings.IndexAny(whole, ".,' "); i >= 0 {
		groups := strings.Split(whole, whole[i:i+1])
		if n.exponent != "" || !areThousands(groups, whole[i] == ',') {
			return "", false
		}
		whole = strings.Join(groups, "")
	}
	if whole == "" {
		whole = "0"
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	return n.sign + whole + fraction + n.exponent, true
}

// areThousands reports whether digits are grouped in threes, or with lakhs as in India: 12,34,567.
func areThousands(groups []string, lakhs bool) bool {
	last, middle := len(groups)-1, 3
	if lakhs && last > 1 && len(groups[1]) == 2 {
		middle = 2
	}
	for i, group := range groups {
		switch {
		case !allDigits(group):
			return false
		case i == 0 && (group == "" || len(group) > middle || group[0] == '0'):
			return false
		case i == last && len(group) != 3, i > 0 && i < last && len(group) != middle:
			return false
		}
	}
	return true
}

// looksLikeAddress reports whether n could be an IP address, such as 192.168.100.200, and so proves nothing.
func (n number) looksLikeAddress() bool {
	return strings.Count(n.digits, ".") == 3 && !strings.Contains(n.digits, ",")
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i]-'0' > 9 {
			return false
		}
	}
	return true
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
