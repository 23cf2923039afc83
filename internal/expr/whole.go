package expr

import (
	"math"
	"math/bits"

	"github.com/gamaydb/gamay/format"
)

func init() {
	register("Whole numbers", Function{
		Signature: "quotient(a, b)", Returns: "LONG", bind: bindQuotient,
		Doc:      "`a // b`: the quotient of whole numbers, cut toward zero. An error if b is 0.",
		Examples: []Example{{"-7 // 2", "-3"}},
	}, Function{
		Signature: "gcd(a, b)", Returns: "LONG", bind: ofTwoWholes(gcd),
		Doc:      "The greatest common divisor.",
		Examples: []Example{{"gcd(12, -18)", "6"}},
	}, Function{
		Signature: "lcm(a, b)", Returns: "LONG", bind: definedAs("abs(a // greatest(gcd(a, b), 1) * b)"),
		Doc:      "The least common multiple.",
		Examples: []Example{{"lcm(4, 6)", "12"}},
	}, Function{
		Signature: "bitwiseAnd(a, b)", Returns: "LONG", bind: ofTwoWholes(func(a, b int64) (int64, bool) { return a & b, true }),
		Doc:      "`a & b`.",
		Examples: []Example{{"6 & 3", "2"}},
	}, Function{
		Signature: "bitwiseOr(a, b)", Returns: "LONG", bind: ofTwoWholes(func(a, b int64) (int64, bool) { return a | b, true }),
		Doc:      "`a | b`.",
		Examples: []Example{{"6 | 3", "7"}},
	}, Function{
		Signature: "bitwiseXor(a, b)", Aliases: []string{"xor"}, Returns: "LONG",
		bind:     ofTwoWholes(func(a, b int64) (int64, bool) { return a ^ b, true }),
		Doc:      "The bits that only one has.",
		Examples: []Example{{"xor(6, 3)", "5"}},
	}, Function{
		Signature: "shiftLeft(a, bits)", Returns: "LONG",
		bind:     ofTwoWholes(func(a, n int64) (int64, bool) { return a << uint64(n), n >= 0 && a<<n>>n == a }),
		Doc:      "`a << bits`. Overflow is an error.",
		Examples: []Example{{"1 << 40", "1099511627776"}},
	}, Function{
		Signature: "shiftRight(a, bits)", Returns: "LONG",
		bind:     ofTwoWholes(func(a, n int64) (int64, bool) { return a >> uint64(n), n >= 0 }),
		Doc:      "`a >> bits`.",
		Examples: []Example{{"-8 >> 1", "-4"}},
	}, Function{
		Signature: "bitCount(x)", Returns: "INT", bind: bindBitCount,
		Doc:      "How many bits are set, of the 32 of an INT or the 64 of a LONG.",
		Examples: []Example{{"bit_count(7)", "3"}},
	})
}

// whole returns argument i, which must be a whole number.
func (c *call) whole(i int) *Expr {
	if e := c.args[i]; e.Type != format.Int && e.Type != format.Long && !e.untyped {
		c.failf("argument %d must be a whole number, but is a %s", i+1, e.Type)
	}
	return c.long(i)
}

func bindQuotient(c *call) *Expr { return c.wholeQuotient(c.whole(0), c.whole(1)) }

// ofTwoWholes binds a function that reports whether it has a result.
func ofTwoWholes(fn func(a, b int64) (int64, bool)) func(*call) *Expr {
	return func(c *call) *Expr {
		return tryPerRow(format.Long, func(r *row) int64 {
			n, ok := fn(r.int(0), r.int(1))
			if !ok {
				r.failf("the result of %d and %d is out of range", r.int(0), r.int(1))
			}
			return n
		}, c.whole(0), c.whole(1))
	}
}

func gcd(a, b int64) (int64, bool) {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a), a != math.MinInt64
}

func bindBitCount(c *call) *Expr {
	mask := uint64(math.MaxUint64)
	if c.args[0].Type == format.Int {
		mask = math.MaxUint32
	}
	return mapLongs(format.Int, c.whole(0), func(n int64) int64 { return int64(bits.OnesCount64(uint64(n) & mask)) })
}
