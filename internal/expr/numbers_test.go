package expr

import (
	"testing"

	"github.com/gamaydb/gamay/internal/dialect"
)

var standard = Scope{Dialect: dialect.Standard, NullHandling: true}

func TestStandardNumbersAreExact(t *testing.T) {
	checkAll(t, standard, map[string]string{
		"n + 1":                            "2|null|-2",
		"n + NULL":                         "null|null|null",
		"big % 10":                         "3|2|7",
		"big - 1":                          "9007199254740992|9007199254740991|9223372036854775806",
		"big + 1":                          "error: out of range for LONG",
		"CASE WHEN n = 1 THEN big + 1 END": "9007199254740994|null|null",
		"abs(-big)":                        "9007199254740993|9007199254740992|9223372036854775807",
		"abs(-big - 1)":                    "error: out of range for LONG",
		"n % (n - 1)":                      "error: division by zero",
		"n / 2":                            "0.5|null|-1.5",
		"n * 1.10":                         "1.10|null|-3.30",
		"n * 1.10 - 0.105":                 "0.995|null|-3.405",
		"n * 1.10 % 0.25":                  "0.10|null|-0.05",
		"n * 0.1 = n * 0.100":              "true|null|true",
		"n * 0.1 < big":                    "true|null|true",
		"n * 0.1 > 0.09999999999999999999": "true|null|false",
		"n * 0.1 IN (0.1, -0.31)":          "true|null|false",
		"big * 1.5":                        "error: does not fit 64 bits",
		"price * n + 0.25":                 "0.35|null|null",
		"price % 3":                        "0.1|-2|null",
		"price * 1e0":                      "0.1|-20.0|null",
		"coalesce(n, 0.5)":                 "1.0|0.5|-3.0",
		"round(n * 1.25, 1)":               "1.3|null|-3.8",
		"round(n * 1.25, n)":               "1.30|null|0.00",
		"floor(n * 1.25)":                  "1|null|-4",
		"ceil(price)":                      "1|-20|null",
		"round(big, 2)":                    "9007199254740993|9007199254740992|9223372036854775807",
		"round(big, 60000)":                "error: dialect=pinot",
		"CAST(n * 2.5 AS INT)":             "3|null|-8",
		"CAST(n * 25e-1 AS INT)":           "2|null|-8",
		"CAST(d AS BIGINT)":                "error: NaN is out of range",
		"CAST(f AS DECIMAL(3, 1))":         "0.1|0.1|null",
		"CAST(n * 100 AS DECIMAL(3, 1))":   "error: out of range",
		"CAST(price AS DECIMAL(30, 0))":    "0|-20|null",
		"CAST(s AS BOOLEAN)":               "error: neither true nor false",
		"ok = 2":                           "false|false|null",
		"ok < 0.5":                         "false|true|null",
		"n = '1'":                          "true|null|false",
		"s > 100":                          "error: text cannot be mixed with a number",
		"s IN (12)":                        "error: text cannot be mixed with a number",
		"s = n":                            "error: text cannot be mixed with a number",
		"greatest(s, 5)":                   "error: text cannot be mixed with a number",
	})
	wide := standard
	wide.Width = WideDecimals
	checkAll(t, wide, map[string]string{"big * 1.5": "13510798882111489.5|13510798882111488|13835058055282163710.5"})
}
