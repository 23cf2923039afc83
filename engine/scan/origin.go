package scan

import (
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func (v *view) fileHash() string {
	if v.snapshot.Origin == nil {
		return ""
	}
	return v.snapshot.Origin.FileHash()
}

// openRowIDs opens $rowId, which is $docId unless the rows have been sorted since they were numbered.
func (v *view) openRowIDs(c *column, field *format.Field) error {
	order, err := v.snapshot.Origin.ArrivalOrder()
	if err != nil {
		return fault.New(fault.SegmentsUnavailable, "the rows of segment %s cannot be numbered: %v", v.snapshot.Name, err)
	}
	*c = column{field: field, stats: &unknownStats, fill: v.computed(field, &v.plan.Settings)}
	if order != nil {
		c.fill = func(rows []uint32, dst *vector.Vector) {
			dst.Resize(format.Int, len(rows))
			for i, row := range rows {
				dst.Ints[i] = int64(order[row])
			}
		}
	}
	return nil
}
