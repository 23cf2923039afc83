package simd

// A layout tells a kernel how to bring packed values of one width to the top bits of their lanes: 64 bytes of
// shuffle, then 64 bytes of shifts.
type layout = [128]byte

var (
	layouts8, layouts16 = narrowLayouts(8), narrowLayouts(16)
	layouts32           = [...][]layout{NEON: wordLayouts(4), AVX2: wordLayouts(4), AVX512: wordLayouts(16)}
)

func layout32(width int) *layout { return &layouts32[active][width] }

// wordLayouts are for 32-bit lanes, which each fetch four bytes and shift left. The lanes that can share a
// shuffle are loaded together, from the byte where the first of them starts.
func wordLayouts(lanesPerLoad int) []layout {
	layouts := make([]layout, 33)
	for width := range layouts {
		for lane := range 16 {
			loadedAt := lane / lanesPerLoad * lanesPerLoad * width / 8
			for i := range 4 {
				layouts[width][4*lane+i] = byte(lane*width/8 - loadedAt + i)
			}
			layouts[width][64+4*lane] = byte(32 - width - lane*width%8)
		}
	}
	return layouts
}

// narrowLayouts are for AVX-512 lanes of 8 or 16 bits. Each 64-bit word fetches the bytes of its values, and each
// of its bytes then picks eight bits of that word, wrapping around.
func narrowLayouts(laneBits int) []layout {
	layouts, perWord := make([]layout, laneBits+1), 64/laneBits
	for width := range layouts {
		for i := range 64 {
			wordStart := i / 8 * perWord * width
			valueEnd := wordStart%8 + (i%8*8/laneBits+1)*width
			layouts[width][i] = byte(wordStart/8 + i%8)
			layouts[width][64+i] = byte(valueEnd-laneBits+i*8%laneBits) % 64
		}
	}
	return layouts
}

// shortLayouts are for lanes of 16 bits in AVX2 and NEON. Each is three vectors of AVX2: a shuffle that fetches the two
// bytes in which a value ends, the power of two that raises it to the top, and a shuffle that fetches the byte before those.
var shortLayouts = func() (layouts [17]layout) {
	for width := 1; width < len(layouts); width++ {
		for lane := range 16 {
			lastBit, at := (lane%8+1)*width-1, layouts[width][2*lane:]
			at[0], at[1] = byte(lastBit/8-1), byte(lastBit/8) // a negative index fetches 0
			at[32] = 1 << (7 - lastBit%8)
			at[64], at[65] = 0xff, byte(lastBit/8-2)
		}
	}
	return layouts
}()

// These are read by the assembly.
//
//nolint:unused
var (
	counting         = [16]uint32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	laneBits32       = [8]uint32{1, 2, 4, 8, 16, 32, 64, 128}
	laneBits64       = [8]uint64{1, 2, 4, 8, 16, 32, 64, 128}
	compressOrders32 = compressOrders(1)
	compressOrders64 = compressOrders(2)

	compressShuffles32 = compressShuffles(4)
	compressShuffles64 = compressShuffles(8)
)

// compressOrders gives AVX2, for the mask bits of a vector, the order of 32-bit words that puts the chosen first.
//
//nolint:unused
func compressOrders(wordsPerLane int) (orders [256][8]byte) {
	for mask := range orders {
		order := orders[mask][:0]
		for word := range 8 {
			if mask>>(word/wordsPerLane)&1 != 0 {
				order = append(order, byte(word))
			}
		}
	}
	return orders
}

// compressShuffles is compressOrders for NEON, which orders bytes.
//
//nolint:unused
func compressShuffles(laneBytes int) (shuffles [16][16]byte) {
	for mask := range shuffles {
		shuffle := shuffles[mask][:0]
		for i := range 16 {
			if mask>>(i/laneBytes)&1 != 0 {
				shuffle = append(shuffle, byte(i))
			}
		}
	}
	return shuffles
}
