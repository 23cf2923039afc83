package hashtab

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func BenchmarkNumberTexts(b *testing.B) {
	for _, distinct := range []int{1000, 50_000, 1_000_000} {
		b.Run(fmt.Sprint(distinct), func(b *testing.B) {
			values, numbers := make([]string, 3_000_000), make([]int64, 2048)
			for i := range values {
				values[i] = fmt.Sprintf("https://example.com/pages/%d", rand.IntN(distinct))
			}
			for b.Loop() {
				var t texts
				for block := range slices.Chunk(values, len(numbers)) {
					t.assign(numbers, block)
				}
			}
		})
	}
}
