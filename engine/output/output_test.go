package output

import (
	"bytes"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func encode(f Format, table Table, rows vector.Batch) []byte {
	e := Encoder{Format: f}
	text := e.AppendHead(nil, table)
	for row := 0; row < rows.Len(); {
		text, row = e.AppendRows(text, rows, row)
	}
	return e.AppendEnd(text)
}

// everyType has a row of values and a row of nulls.
func everyType(t *testing.T) (Table, vector.Batch) {
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	big, _ := format.EncodeDecimal("123456789012345678901.5")
	table, rows := Table{Zone: oslo}, vector.Batch(nil)
	for _, value := range []format.Value{
		{Type: format.Int, Int: -1}, {Type: format.Long, Int: 1 << 53}, {Type: format.Float, Float: 0.5}, {Type: format.Double, Float: math.Inf(-1)},
		{Type: format.Boolean, Int: 1}, {Type: format.Decimal(9, 2), Int: -1250}, {Type: format.BigDecimal, Text: big}, {Type: format.Date, Int: -1},
		{Type: format.Timestamp, Int: 1500}, {Type: format.TimestampMicros, Int: 1}, {Type: format.Interval, Int: 60e6},
		{Type: format.String, Text: "é\xff"}, {Type: format.JSON, Text: "{}"}, {Type: format.Bytes, Text: "\x00\xff"},
	} {
		for _, multi := range []bool{false, true} {
			v, null := vector.New(value.Type, multi), value
			null.Null = true
			v.Append(value)
			v.Append(null)
			if multi {
				v.EndRow(false)
				v.EndRow(true)
			}
			table.Columns, rows = append(table.Columns, format.Field{Name: value.Type.String(), Type: value.Type, Multi: multi}), append(rows, v)
		}
	}
	return table, rows
}

// The file was read with pyarrow, which found it valid and saw the values of everyType. Check a new one in the same way.
func TestArrowGivesTheStreamThatPyarrowHasRead(t *testing.T) {
	table, rows := everyType(t)
	got := encode(Arrow, table, rows)
	want, err := os.ReadFile("testdata/every_type.arrows")
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %x: %v", got, err)
	}
}

func TestCSVKeepsAnyTextAndGuardsEveryFormula(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []string{"a", " ", ",", `"`, ";", "\t", "\n", "=", "+", "-", "@", "＝", `\N`, "'", "#"}
	for range 5000 {
		var text strings.Builder
		for range random.IntN(5) {
			text.WriteString(alphabet[random.IntN(len(alphabet))])
		}
		for _, raw := range []bool{true, false} {
			line, guarded := AppendCSVText(nil, text.String(), raw)
			cells, err := csv.NewReader(bytes.NewReader(line)).Read()
			if err != nil || len(cells) != 1 || (cells[0] != text.String()) != guarded || raw && guarded || !raw && formula.MatchString(cells[0]) {
				t.Fatalf("%q is written as %q: %v", text.String(), line, err)
			}
		}
	}
}
