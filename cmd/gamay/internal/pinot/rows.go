package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// rowOptions ask for rows as they are stored: with their nulls, and with those that upsert hides. A later message may
// have hidden a row already, and Gamay has yet to read that.
const rowOptions = "enableNullHandling=true;skipUpsert=true"

func quoted(quote, text string) string {
	return quote + strings.ReplaceAll(text, quote, quote+quote) + quote
}

// pageQuery asks for a range of a segment's rows, each with its number.
func pageQuery(table, segment string, columns *format.Schema, from, to int) string {
	items := []string{"$docId"}
	for _, field := range columns.Fields {
		item := quoted(`"`, field.Name)
		if field.Type == format.Timestamp { // which would come as text, in the zone of Pinot's JVM
			item = "CAST(" + item + " AS LONG)"
		}
		items = append(items, item)
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE $segmentName = %s AND $docId >= %d AND $docId < %d LIMIT %d",
		strings.Join(items, ", "), quoted(`"`, table), quoted("'", segment), from, to, to-from+1)
}

// readPage fills dst with a range of a segment's rows, in their order. It fails unless Pinot gives each exactly once.
func (c *Cluster) readPage(ctx context.Context, table, segment string, columns *format.Schema, from, to int, dst vector.Batch) error {
	rows, err := c.query(ctx, pageQuery(table, segment, columns, from, to), rowOptions)
	if err != nil {
		return err
	}
	if len(rows) != to-from {
		return fmt.Errorf("%d of its rows %d to %d came from Pinot, which may have replaced or deleted it", len(rows), from, to-1)
	}
	ordered := make([][]any, len(rows))
	for _, row := range rows {
		if len(row) != 1+len(columns.Fields) {
			return fmt.Errorf("a row from Pinot has %d cells, not %d", len(row), 1+len(columns.Fields))
		}
		number, err := strconv.Atoi(fmt.Sprint(row[0]))
		if err != nil || number < from || number >= to || ordered[number-from] != nil {
			return fmt.Errorf("the row with $docId %v came from Pinot twice, or unasked", row[0])
		}
		ordered[number-from] = row[1:]
	}
	dst.Reset()
	for i, row := range ordered {
		for column, cell := range row {
			if err := appendCell(dst[column], &columns.Fields[column], cell); err != nil {
				return fmt.Errorf("row %d, column %s: %w", from+i, columns.Fields[column].Name, err)
			}
		}
	}
	return nil
}

// appendCell stores a value as it is. Transforms, the filter and limits on length were Pinot's to apply.
func appendCell(dst *vector.Vector, field *format.Field, cell any) error {
	if !field.Multi {
		return appendScalar(dst, field, cell)
	}
	elements, isList := cell.([]any)
	if cell == nil {
		elements = []any{nil}
	} else if !isList {
		return errors.New("it is no list")
	}
	for _, element := range elements {
		if err := appendScalar(dst, field, element); err != nil {
			return err
		}
	}
	dst.EndRow(cell == nil)
	return nil
}

func appendScalar(dst *vector.Vector, field *format.Field, cell any) (err error) {
	var value format.Value
	switch cell.(type) {
	case nil:
		value = field.NullDefault()
		value.Null = true
	case string, json.Number, bool:
		value, err = expr.ParseText(fmt.Sprint(cell), field.Type)
	default:
		err = errors.New("it is no single value")
	}
	if err == nil {
		dst.Append(value)
	}
	return err
}
