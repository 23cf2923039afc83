package timefmt

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestMonthsAgreeWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		ms := int64(r.Uint64()) >> (2 + r.IntN(30))
		year, month, _ := time.UnixMilli(ms).UTC().Date()
		got := MonthOf(ms)
		if got != int64(year)*12+int64(month)-1 || monthStart(got) != time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixMilli() {
			t.Fatalf("%d is in month %d, which starts at %d", ms, got, monthStart(got))
		}
	}
}
