package metrics

import (
	"strings"
	"testing"
)

func TestTextShowsSharedAndComputedMetrics(t *testing.T) {
	r := New()
	r.Counter("rows", "Rows.", "table").WithLabelValues("a").Add(2)
	r.Counter("rows", "Rows.", "table").WithLabelValues("a").Add(3)
	r.GaugeFunc("lag", "Lag.", []string{"table"}, func(emit Emit) { emit(7, `b"`) })
	var text strings.Builder
	if err := r.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`gamay_rows{table="a"} 5`, `gamay_lag{table="b\""} 7`, "go_goroutines"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %s in:\n%s", want, text.String())
		}
	}
}
