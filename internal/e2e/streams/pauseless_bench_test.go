//go:build integration

package streams

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// BenchmarkIntegrationSealTogether feeds 8 partitions that reach their threshold together every GAMAY_BENCH_SECONDS,
// with one build slot and builds that take a twelfth of that. It times each write from before it is produced until
// a query sees it on every partition, over two rounds of seals, and draws that in the SVG file GAMAY_BENCH_PLOT.
// Run it with -benchtime 1x.
func BenchmarkIntegrationSealTogether(b *testing.B) {
	const partitions, rowsPerWrite, interval = 8, 10, 20 * time.Millisecond
	period := time.Duration(scale(b, "GAMAY_BENCH_SECONDS", 3)) * time.Second
	writesPerSegment := int(period / interval)
	var lines []line
	for _, mode := range []line{{name: "Blocking", colour: "#c2410c"}, {name: "Pauseless", colour: "#1d4ed8"}} {
		b.Run(mode.name, func(b *testing.B) {
			topic := newTopic(b, partitions)
			producer := topic.Producer(kgo.ProducerLinger(0))
			for partition := range partitions { // so that no write pays for a connection
				if err := producer.ProduceSync(b.Context(),
					&kgo.Record{Partition: int32(partition), Key: []byte("tombstone")}).FirstErr(); err != nil {
					b.Fatal(err)
				}
			}
			n := node{apitest.ServeWithBuildDelay(b, period/12, "--build-slots", "1")}
			config := tableConfig{stream: topic.Settings(flushAt(writesPerSegment * rowsPerWrite)), blocking: mode.name == "Blocking"}
			n.CreateTable(eventsSchema, config.String())
			mode.samples = measureFreshness(b, writesPerSegment*29/10, interval, func(i int) (time.Time, error) {
				records := make([]*kgo.Record, partitions*rowsPerWrite)
				for j := range records {
					value := fmt.Appendf(nil, `{"id":%d,"part":%d,"ts":%d}`, i*len(records)+j, j%partitions, eventTime+i)
					records[j] = &kgo.Record{Partition: int32(j % partitions), Value: value}
				}
				before := time.Now()
				return before, producer.ProduceSync(b.Context(), records...).FirstErr()
			}, func() int {
				counts := n.numbers("SELECT COUNT(*) FROM events GROUP BY part ORDER BY COUNT(*)")
				if len(counts) < partitions {
					return 0
				}
				return counts[0][0] / rowsPerWrite
			})
			n.awaitSealed("events", 2*partitions)
			reportDelays(b, mode.samples)
			lines = append(lines, mode)
		})
	}
	if path := os.Getenv("GAMAY_BENCH_PLOT"); path != "" {
		if err := os.WriteFile(path, []byte(plot(lines, 3*period)), 0o666); err != nil {
			b.Fatal(err)
		}
	}
}

type line struct {
	name, colour string
	samples      []sample
}

// plot draws the worst delay in each of 180 slices of the run, on a scale from 1 ms to 100 s.
func plot(lines []line, length time.Duration) string {
	const left, top, width, height, slices = 60, 40, 720, 250, 180
	var svg strings.Builder
	label := func(x, y int, anchor, colour, text string) {
		fmt.Fprintf(&svg, "<text x='%d' y='%d' text-anchor='%s' fill='%s'>%s</text>\n", x, y, anchor, colour, text)
	}
	y := func(delay time.Duration) int {
		return top + height - int(math.Log10(max(delay.Seconds()*1000, 1))*height/5)
	}
	svg.WriteString("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 320' font-family='sans-serif' font-size='13'>\n")
	svg.WriteString("<rect width='800' height='320' fill='white'/>\n")
	label(left, 22, "start", "black", "Time from produce to queryable, worst of 8 partitions")
	for i, text := range []string{"1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s"} {
		level := top + height - i*height/5
		fmt.Fprintf(&svg, "<path d='M%d %dh%d' stroke='#ddd'/>\n", left, level, width)
		label(left-8, level+4, "end", "#555", text)
	}
	for i := range 7 {
		label(left+i*width/6, top+height+20, "middle", "#555", fmt.Sprintf("%g s", length.Seconds()*float64(i)/6))
	}
	for i, l := range lines {
		worst := make([]time.Duration, l.samples[len(l.samples)-1].at*slices/length+1)
		for _, s := range l.samples {
			worst[s.at*slices/length] = max(worst[s.at*slices/length], s.delay)
		}
		fmt.Fprintf(&svg, "<polyline fill='none' stroke='%s' stroke-width='1.5' points='", l.colour)
		for slice, delay := range worst {
			if delay > 0 && slice <= slices { // on a busy machine, writes come late and unevenly
				fmt.Fprintf(&svg, "%d,%d ", left+slice*width/slices, y(delay))
			}
		}
		svg.WriteString("'/>\n")
		label(left+width-90*i, 22, "end", l.colour, l.name)
	}
	return svg.String() + "</svg>\n"
}
