package simd

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gamaydb/gamay/format"
)

// trial is one random input of n values. Every slice that it hands to a kernel ends at a page that faults.
type trial struct {
	*testing.T
	*rand.Rand
	n     int
	pages [][]byte // each ends at a guard page
	used  int
	what  string
}

// everySet runs check under each instruction set, with every tail length and a few longer inputs.
func everySet(t *testing.T, check func(*trial)) {
	lengths := []int{191, 192, 1000, 2048}
	for n := range 2*group + 2 {
		lengths = append(lengths, n)
	}
	for _, set := range Supported() {
		t.Run(set.String(), func(t *testing.T) {
			defer Use(set)()
			tr := &trial{T: t, Rand: rand.New(rand.NewPCG(1, 2))}
			for _, tr.n = range lengths {
				tr.used = 0
				check(tr)
			}
		})
	}
}

func guarded[T any](t *trial, values []T) []T {
	const room = 64 << 10
	if t.used == len(t.pages) {
		memory, err := unix.Mmap(-1, 0, 2*room, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err != nil || unix.Mprotect(memory[room:], unix.PROT_NONE) != nil {
			t.Fatal("cannot map a guard page:", err)
		}
		t.Cleanup(func() { _ = unix.Munmap(memory) })
		t.pages = append(t.pages, memory[:room])
	}
	t.used++
	var v T
	size := len(values) * int(unsafe.Sizeof(v))
	copied := as[T](t.pages[t.used-1][room-size:])
	copy(copied, values)
	return copied
}

func made[T any](t *trial, n int, value func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value()
	}
	return guarded(t, values)
}

func pick[T any](t *trial, options ...T) T { return options[t.IntN(len(options))] }

func (t *trial) int() int64 {
	return pick(t, math.MinInt64, math.MaxInt64, t.Int64N(5)-2, int64(t.Uint64()), int64(t.Uint64())>>t.IntN(64))
}

func (t *trial) float() float64 {
	return pick(t, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), t.NormFloat64(),
		math.Float64frombits(t.Uint64()), math.Float64frombits(math.MaxUint64))
}

// mask returns nil, or a mask with a mix of empty, full and random words.
func (t *trial) mask() []uint64 {
	if t.IntN(4) == 0 {
		return nil
	}
	mask := made(t, (t.n+63)/64, func() uint64 { return pick(t, 0, math.MaxUint64, t.Uint64(), t.Uint64(), 1<<t.IntN(64)) })
	if t.n%64 > 0 {
		mask[t.n/64] &= lowBits(t.n % 64)
	}
	return mask
}

func under[T any](mask []uint64, values []T) (kept []T) {
	for i, v := range values {
		if mask == nil || mask[i/64]>>(i%64)&1 != 0 {
			kept = append(kept, v)
		}
	}
	return kept
}

func mapped[T, U any](values []T, f func(int, T) U) (results []U) {
	for i, v := range values {
		results = append(results, f(i, v))
	}
	return results
}

func same[T comparable](t *trial, kernel string, got []T, want ...T) {
	if !slices.EqualFunc(got, want, func(a, b T) bool { return a == b || a != a && b != b }) {
		t.Helper()
		t.Fatalf("%s of %d values %s:\n got %v\nwant %v", kernel, t.n, t.what, got, want)
	}
}

// sameMask checks that filter overwrites a dirty mask, which may be longer than it needs to be.
func sameMask[T any](t *trial, kernel string, filter func(mask []uint64), values []T, matches func(T) bool) {
	got := made(t, (t.n+63)/64+t.IntN(2), t.Uint64)
	want := make([]uint64, len(got))
	for i, v := range values {
		want[i/64] |= bit(matches(v)) << (i % 64)
	}
	filter(got)
	same(t, kernel, got, want...)
}

// packBits is the definition of the layout.
func packBits(values []uint64, width int) []byte {
	data := make([]byte, PackedSize(len(values), width))
	for at := range len(values) * width {
		data[at/8] |= byte(values[at/width]>>(at%width)&1) << (at % 8)
	}
	return data
}

func TestPackedKernelsAtEveryWidth(t *testing.T) {
	everySet(t, func(t *trial) {
		for width := 0; width <= 64; width += 1 + 31*(width/32) {
			t.used, t.what = 0, fmt.Sprint("at width ", width)
			value := func() uint64 { return pick(t, 0, math.MaxUint64, t.Uint64(), t.Uint64()) & lowBits(width) }
			values := made(t, t.n, value)
			data := Pack(nil, values, width)
			same(t, "Pack", data, packBits(values, width)...)
			data = guarded(t, append(data, made(t, Padding, func() byte { return byte(t.Uint32()) })...))
			p := Packed{Data: data, Width: width, N: t.n}
			for range 3 {
				lo, hi := value(), pick(t, value(), value(), math.MaxUint64)
				sameMask(t, "Filter", func(m []uint64) { p.Filter(m, lo, hi) }, values, func(v uint64) bool { return lo <= v && v <= hi })
			}
			same(t, "Get", mapped(values, func(i int, _ uint64) uint64 { return p.Get(i) }), values...)
			checkUnpacking(t, p, values)
			checkPackedTotals(t, p, values)
		}
	})
}

func checkUnpacking(t *trial, p Packed, values []uint64) {
	mask := t.mask()
	values = under(mask, values)
	base, step, ints := t.int(), pick(t, 1, t.int()), made(t, t.n, t.int)
	same(t, "UnpackInts", ints[:p.UnpackInts(ints, mask, base, step)],
		mapped(values, func(_ int, v uint64) int64 { return base + int64(v)*step })...)
	if p.Width == 64 {
		return
	}
	ids := made(t, t.n, t.Uint32)
	same(t, "Unpack", ids[:p.Unpack(ids, mask)], mapped(values, func(_ int, v uint64) uint32 { return uint32(v) })...)
	base, divisor, floats := t.int()>>11, math.Pow10(t.IntN(23)), made(t, t.n, t.float)
	same(t, "UnpackDecimals", as[uint64](floats[:p.UnpackDecimals(floats, mask, base, divisor)]),
		mapped(values, func(_ int, v uint64) uint64 { return math.Float64bits(float64(base+int64(v)) / divisor) })...)
}

func checkPackedTotals(t *trial, p Packed, values []uint64) {
	mask := t.mask()
	sum, lo, hi := uint64(0), uint64(math.MaxUint64), uint64(0)
	for _, v := range under(mask, values) {
		sum, lo, hi = sum+v, min(lo, v), max(hi, v)
	}
	gotLo, gotHi := p.MinMax(mask)
	same(t, "Sum and MinMax", []uint64{p.Sum(mask), gotLo, gotHi}, sum, lo, hi)
}

func TestFilters(t *testing.T) {
	everySet(t, func(t *trial) {
		ints, lo, hi := made(t, t.n, t.int), t.int(), t.int()
		sameMask(t, "FilterInts", func(m []uint64) { FilterInts(m, ints, lo, hi) }, ints, func(v int64) bool { return lo <= v && v <= hi })

		floats := made(t, t.n, t.float)
		lo, hi = pick(t, lo, format.FloatCode(t.float())), pick(t, hi, format.FloatCode(t.float()))
		sameMask(t, "FilterFloats", func(m []uint64) { FilterFloats(m, floats, lo, hi) }, floats,
			func(v float64) bool { return lo <= format.FloatCode(v) && format.FloatCode(v) <= hi })

		id := func() uint32 { return pick(t, t.Uint32(), t.Uint32N(1500), t.Uint32N(100), 0, math.MaxUint32) }
		ids, from, to := made(t, t.n, id), id(), id()
		sameMask(t, "FilterIDs", func(m []uint64) { FilterIDs(m, ids, from, to) }, ids, func(v uint32) bool { return from <= v && v <= to })

		members := made(t, t.IntN(20), t.Uint64)
		sameMask(t, "FilterMembers", func(m []uint64) { FilterMembers(m, ids, members) }, ids,
			func(v uint32) bool { return int(v) < 64*len(members) && members[v/64]&(1<<(v%64)) != 0 })

		for _, size := range []int{3, 8, 16} {
			pattern := "0123456789abcdef"[:size]
			records := mapped(ids, func(int, uint32) string {
				return strings.Replace(pattern, pick(t, "none", pattern[t.IntN(size):][:1]), "-", 1)
			})
			data := guarded(t, []byte(strings.Join(records, "")))
			sameMask(t, "FilterFixed", func(m []uint64) { FilterFixed(m, data, pattern) }, records, func(v string) bool { return v == pattern })
		}
	})
}

func TestCompressAndRows(t *testing.T) {
	everySet(t, func(t *trial) {
		mask, ids, floats := t.mask(), made(t, t.n, t.Uint32), made(t, t.n, t.float)
		wantIDs, wantFloats := under(mask, ids), under(mask, floats)
		same(t, "Compress", ids[:Compress(ids, ids, mask)], wantIDs...)
		same(t, "Compress", floats[:Compress(floats, floats, mask)], wantFloats...)

		rows, first := made(t, 64*len(mask), t.Uint32), t.Uint32()
		want := under(mask, mapped(rows, func(i int, _ uint32) uint32 { return first + uint32(i) }))
		same(t, "Rows", rows[:Rows(rows, mask, first)], want...)
	})
}

func TestTotals(t *testing.T) {
	everySet(t, func(t *trial) {
		mask, ints := t.mask(), made(t, t.n, t.int)
		exact, lo, hi := new(big.Int), int64(math.MaxInt64), int64(math.MinInt64)
		for _, v := range under(mask, ints) {
			exact, lo, hi = exact.Add(exact, big.NewInt(v)), min(lo, v), max(hi, v)
		}
		rounded, _ := exact.Float64()
		same(t, "SumInts", []float64{SumInts(ints, mask)}, rounded)
		gotLo, gotHi := MinMaxInts(ints, mask)
		same(t, "MinMaxInts", []int64{gotLo, gotHi}, lo, hi)

		floats := made(t, t.n, pick(t, t.float, t.NormFloat64))
		want := []float64{math.Inf(1), math.Inf(-1)}
		if codes := mapped(under(mask, floats), func(_ int, v float64) int64 { return format.FloatCode(v) }); codes != nil {
			want = []float64{format.FloatFromCode(slices.Min(codes)), format.FloatFromCode(slices.Max(codes))}
		}
		least, greatest := MinMaxFloats(floats, mask)
		same(t, "MinMaxFloats", []float64{least, greatest}, want...)

		got, inOrder := SumFloats(floats, mask), 0.0
		defer Use(Portable)()
		same(t, "SumFloats", []float64{got}, SumFloats(floats, mask))
		for _, v := range under(mask, floats) {
			inOrder += v
		}
		if math.Abs(got-inOrder) > 1e-9*max(1, math.Abs(inOrder)) {
			t.Fatalf("SumFloats gave %v, want %v", got, inOrder)
		}
	})
}

func TestArithmetic(t *testing.T) {
	everySet(t, func(t *trial) {
		a, b, scalar, got := made(t, t.n, t.float), made(t, t.n, t.NormFloat64), t.NormFloat64(), made(t, t.n, t.float)
		outcomes := func(x, y float64) []float64 { return []float64{x + y, x - y, x * y, x / y, y - x, y / x} }
		for op := Add; op <= DivReversed; op++ {
			Arith(got, a, op, b)
			same(t, "Arith", got, mapped(a, func(i int, v float64) float64 { return outcomes(v, b[i])[op] })...)
			ArithScalar(got, a, op, scalar)
			same(t, "ArithScalar", got, mapped(a, func(_ int, v float64) float64 { return outcomes(v, scalar)[op] })...)
		}
		ints := made(t, t.n, t.int)
		ToFloats(got, ints)
		same(t, "ToFloats", got, mapped(ints, func(_ int, v int64) float64 { return float64(v) })...)
		Select(got, ints, a, b)
		same(t, "Select", got, mapped(ints, func(i int, v int64) float64 { return []float64{a[i], b[i]}[bit(v == 0)] })...)
	})
}

func TestComparisons(t *testing.T) {
	everySet(t, func(t *trial) {
		ints, floats, got := made(t, t.n, t.int), made(t, t.n, t.float), made(t, t.n, t.int)
		outcome := func(c Comparison, a, b int64) int64 {
			return int64(bit(c&Less != 0 && a < b || c&Equal != 0 && a == b || c&Greater != 0 && a > b))
		}
		for _, c := range []Comparison{Less, LessOrEqual, Equal, NotEqual, GreaterOrEqual, Greater} {
			i, f := t.int(), t.float()
			CompareInts(got, ints, c, i)
			same(t, "CompareInts", got, mapped(ints, func(_ int, v int64) int64 { return outcome(c, v, i) })...)
			CompareFloats(got, floats, c, f)
			same(t, "CompareFloats", got,
				mapped(floats, func(_ int, v float64) int64 { return outcome(c, format.FloatCode(v), format.FloatCode(f)) })...)
		}
	})
}

func TestCountBits(t *testing.T) {
	everySet(t, func(t *trial) {
		words := made(t, t.n, t.Uint64)
		same(t, "CountBits", []int{CountBits(words)}, strings.Count(fmt.Sprintf("%b", words), "1"))
	})
}

func TestGroupKeys(t *testing.T) {
	everySet(t, func(t *trial) {
		keys, ids, radix := made(t, t.n, t.Uint32), made(t, t.n, t.Uint32), t.Uint32()
		want := mapped(ids, func(i int, id uint32) uint32 { return keys[i]*radix + id })
		CombineKeys(keys, radix, ids)
		same(t, "CombineKeys", keys, want...)

		base := t.Uint32()
		want = mapped(ids, func(_ int, id uint32) uint32 { return base + id*radix })
		ScaleIDs(ids, base, radix)
		same(t, "ScaleIDs", ids, want...)

		for _, size := range []int{0, 1, 15, 16, 31, 32, 500} {
			table := made(t, size, func() uint32 { return t.Uint32() | 1 })
			ids := made(t, t.n, func() uint32 { return t.Uint32N(uint32(max(size, 1))) })
			if t.n > 0 && t.IntN(2) == 0 {
				ids[t.IntN(t.n)] = pick(t, uint32(size), 1<<31, math.MaxUint32)
			}
			Prefetch(table, ids)
			want := mapped(ids, func(_ int, id uint32) uint32 { return append(table, 0)[min(int(id), size)] })
			same(t, "Lookup", []bool{Lookup(ids, table, ids)}, slices.Contains(want, 0))
			same(t, "Lookup", ids, want...)
		}
	})
}

// A mapped file can shrink under a scan, which must then fail and not take the process with it.
func TestAFaultInAKernelCanBeRecovered(t *testing.T) {
	everySet(t, func(t *trial) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if _, isFault := recover().(interface{ Addr() uintptr }); !isFault {
				t.Fatal("reading the guard page was not reported as a fault")
			}
		}()
		intoGuardPage := unsafe.Slice(&guarded(t, []byte{0})[0], 4096)
		Packed{Data: intoGuardPage, Width: 8, N: 2048}.Sum(nil)
	})
}

// A CPU with AVX-512 would run such a slip without complaint.
func TestAVX2KernelsUseNothingNewer(t *testing.T) {
	assembly, err := os.ReadFile("kernels_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	newer := regexp.MustCompile(`AVX512|\b[XY](1[6-9]|[23]\d)\b|\b[ZK]\d`)
	for _, kernel := range strings.Split(string(assembly), "// func ")[1:] {
		name, _, _ := strings.Cut(kernel, "(")
		if found := newer.FindString(kernel); strings.HasSuffix(name, "AVX2") && found != "" {
			t.Errorf("%s uses %s", name, found)
		}
	}
}
