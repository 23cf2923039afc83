package agg

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
)

func TestTopValuesAreFoundAmongManyInBoundedMemory(t *testing.T) {
	f, _, err := bindCall("approx_top_k(s, 3)", exampleColumns(), dialect.Standard)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	total := f.NewAccumulator(true)
	total.Grow(1)
	for part := range 2 {
		a := f.NewAccumulator(true)
		a.Grow(1)
		for range 100 {
			values := vector.New(format.String, false)
			for range 1000 {
				text := fmt.Sprint(random.Uint64())
				switch n := random.IntN(1000); {
				case n < 10:
					text = "second"
				case n < 15:
					text = "third"
				case n < 55 && part == 1:
					text = "first"
				}
				values.Append(format.Value{Text: text})
			}
			if err := a.AddToGroup(0, values.Len(), vector.Batch{values}, nil); err != nil || a.Size() > 4<<20 {
				t.Fatalf("%v, with %d bytes", err, a.Size())
			}
		}
		if err := total.AddPartials([]uint32{0}, a.Partials()); err != nil {
			t.Fatal(err)
		}
	}
	result, err := total.Result()
	if err != nil || printAnswer(result, 0) != "[first, second, third]" {
		t.Errorf("got %v, %v", result, err)
	}
}
