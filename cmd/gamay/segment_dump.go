package main

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/expr"

	"github.com/spf13/cobra"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/sql"
)

func newSegmentDumpCommand() *cobra.Command {
	var form string
	var columns []string
	var limit int
	cmd := &cobra.Command{
		Use:   "dump FILE",
		Short: "Print the rows of a segment file",
		Long: "Print the rows of a segment file, in a form that can be loaded again.\n\n" +
			"In CSV a null is an empty cell, and the values of a multi-value cell are joined by semicolons.\n" +
			"JSON lines also keep empty text apart from null, and values that hold a semicolon whole.",
		Example: "  gamay segment dump --format json --columns city,fare --limit 5 trips_0.gamay",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			start, known := map[string]rowFormat{"csv": startCSVRows, "json": startJSONRows}[form]
			if !known {
				return fmt.Errorf("unknown format %q: use csv or json", form)
			}
			return withSegment(paths[0], func(segment *index.Segment) error {
				out := bufio.NewWriter(cmd.OutOrStdout())
				err := dumpSegment(out, segment, columns, limit, start)
				return cmp.Or(err, out.Flush())
			})
		},
	}
	cmd.Flags().StringVar(&form, "format", "csv", "csv, or json for an object on each line")
	cmd.Flags().StringSliceVar(&columns, "columns", nil, "the columns to print (default all)")
	cmd.Flags().IntVar(&limit, "limit", 0, "the most rows to print (default all)")
	return cmd
}

// rowFormat writes what comes before the rows, and returns what writes each.
type rowFormat func(out io.Writer, fields []format.Field) (write func(row []any) error)

func dumpSegment(out io.Writer, segment *index.Segment, columns []string, limit int, start rowFormat) error {
	fields := segment.Schema().Fields
	if len(columns) > 0 {
		fields = nil
	}
	for _, name := range columns {
		i := segment.Schema().Index(name)
		if i < 0 {
			return fmt.Errorf("the segment has no column %q", name)
		}
		fields = append(fields, segment.Schema().Fields[i])
	}
	write := start(out, fields)
	for row, err := range segment.Rows(columns...) {
		if err == nil {
			err = write(row)
		}
		limit--
		if err != nil || limit == 0 {
			return err
		}
	}
	return nil
}

func startCSVRows(out io.Writer, fields []format.Field) func([]any) error {
	cells := make([]string, len(fields))
	for i, field := range fields {
		cells[i] = field.Name
	}
	w := csv.NewWriter(struct{ io.Writer }{out}) // hides out's Flush, which w would call for every row
	write := func() error {
		if len(cells) == 1 && cells[0] == "" { // a blank line would be no row
			_, err := io.WriteString(out, "\"\"\n")
			return err
		}
		return w.WriteAll([][]string{cells})
	}
	errHeader := write()
	return func(row []any) error {
		for i, cell := range row {
			cells[i] = dumpedText(fields[i].Type, cell)
		}
		return cmp.Or(errHeader, write())
	}
}

// dumpedText spells a value of index.Segment.Rows as queries print it.
func dumpedText(t format.Type, cell any) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case []any:
		texts := make([]string, len(cell))
		for i, element := range cell {
			texts[i] = dumpedText(t, element)
		}
		return strings.Join(texts, ";")
	case []byte:
		return hex.EncodeToString(cell)
	case time.Time:
		return string(expr.AppendText(nil, format.TimeValue(t, cell)))
	case float64:
		if t == format.Float {
			return string(sql.AppendFloat(nil, cell, 32))
		}
		return string(sql.AppendFloat(nil, cell, 64))
	default:
		return fmt.Sprint(cell)
	}
}

func startJSONRows(out io.Writer, fields []format.Field) func([]any) error {
	var line []byte
	return func(row []any) error {
		line = append(line[:0], '{')
		for i, cell := range row {
			line = appendDumpedJSON(append(appendDumpedJSON(line, format.String, fields[i].Name), ':'), fields[i].Type, cell)
			line = append(line, ',')
		}
		_, err := out.Write(append(line[:len(line)-1], "}\n"...))
		return err
	}
}

func appendDumpedJSON(dst []byte, t format.Type, cell any) []byte {
	switch value := cell.(type) {
	case nil:
		return append(dst, "null"...)
	case []any:
		dst = append(dst, '[')
		for i, element := range value {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendDumpedJSON(dst, t, element)
		}
		return append(dst, ']')
	case int64, bool:
		return fmt.Append(dst, value)
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return append(dst, dumpedText(t, value)...)
		}
	}
	quoted, _ := json.Marshal(dumpedText(t, cell)) // a string cannot fail
	return append(dst, quoted...)
}
